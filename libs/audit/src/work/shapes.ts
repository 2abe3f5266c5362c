import { parseTree, type Node, type ParseError } from "jsonc-parser";

/** A number that stands alone: not a part of a name, a date, a time or a version. */
const NUMBER = /(?<![\w.:/-])-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?![\w:/-]|\.\d)/g;

/** A piece of a text. */
export interface Span {
  offset: number;
  length: number;
}

export function numbersIn(text: string): Span[] {
  return Array.from(text.matchAll(NUMBER), (match) => ({ offset: match.index, length: match[0].length }));
}

export function replaceNumbers(text: string, replacement: string): string {
  return text.replace(NUMBER, replacement);
}

/** Edits by position, so that all else keeps its spelling: `1.0` stays a float. */
export function splice(text: string, { offset, length }: Span, replacement: string): string {
  return text.slice(0, offset) + replacement + text.slice(offset + length);
}

/** Null for a file that is not UTF-8 text. */
export function textOf(content: Buffer): string | null {
  const text = content.toString("utf8");
  return text.includes("\0") || text.includes("\uFFFD") ? null : text;
}

/** Null unless the text is one JSON object or array. */
export function jsonOf(text: string): Node | null {
  if (!/^\s*[[{]/.test(text)) return null;
  const errors: ParseError[] = [];
  try {
    const root = parseTree(text, errors, { disallowComments: true });
    return errors.length === 0 ? (root ?? null) : null;
  } catch {
    // Nested too deeply for the parser.
    return null;
  }
}

export function nodesOf(root: Node): Node[] {
  const nodes = [root];
  for (const node of nodes) for (const child of node.children ?? []) nodes.push(child);
  return nodes;
}

/** The delimiter of a table, by its file's name. */
export function delimiterOf(path: string): string | null {
  return /\.csv$/i.test(path) ? "," : /\.tsv$/i.test(path) ? "\t" : null;
}
