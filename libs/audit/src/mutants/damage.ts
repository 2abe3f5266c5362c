import { getNodePath, type Node } from "jsonc-parser";
import { delimiterOf, jsonOf, nodesOf, numbersIn, splice, textOf, type Span } from "../work/shapes.js";
import type { Output } from "../work/oracle-work.js";

/** One file of the oracle's, damaged in one way. */
export interface Damage {
  /** Reads after the file's name: "`sharpe` times 1.5". */
  what: string;
  /** Null deletes the file. */
  content: string | Buffer | null;
}

/** One kind of damage, at any of `places` places. They are made on demand, since a file may have millions. */
export interface Way {
  places: number;
  at(index: number): Damage;
}

const CODE = /\.(py|sh|js|mjs|ts|c|cc|cpp|h|go|rs|java|rb|pl|r|jl|sql|lua)$/i;
const OPPOSITES: Readonly<Record<string, string>> = {
  ...{ "==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<" },
  ...{ "+": "-", "-": "+", "*": "/", "/": "*", "+=": "-=", and: "or", or: "and", "&&": "||", "||": "&&" },
  ...{ True: "False", False: "True", true: "false", false: "true" },
};

function way<T>(places: readonly T[], damage: (place: T) => Damage): Way {
  return { places: places.length, at: (index) => damage(places[index] as T) };
}

/** The ways to damage a file. Those that change one value come first, since they tell most. */
export function waysToDamage({ path, content }: Output): Way[] {
  const text = textOf(content);
  const fine = text === null ? [] : textWays(text, path);
  const whole: Damage[] = [{ what: "deleted", content: null }];
  if (content.length > 0) whole.unshift({ what: "emptied", content: "" });
  if ((text?.trimEnd() ?? content).length > 1)
    whole.unshift({
      what: "cut in half",
      content: content.subarray(0, (text === null ? content.length : Buffer.byteLength(text.trimEnd())) >> 1),
    });
  return [...fine, ...whole.map((damage) => way([damage], (only) => only))].filter(
    ({ places }) => places > 0,
  );
}

function textWays(text: string, path: string): Way[] {
  const json = jsonOf(text);
  if (json) return jsonWays(text, json);
  return CODE.test(path) || text.startsWith("#!") ? codeWays(text) : lineWays(text, delimiterOf(path));
}

function numberWays<S extends Span>(text: string, spans: readonly S[], nameOf: (span: S) => string): Way[] {
  const written = ({ offset, length }: Span): string => text.slice(offset, offset + length);
  const shift = (span: S): Damage => {
    // A whole number stays whole, or a test of its type would pass for a test of its value.
    const whole = /^-?\d+$/.test(written(span));
    const value = Number(written(span));
    const shifted = whole
      ? String(BigInt(written(span)) + 1n)
      : String(value === 0 ? 1 : value * 1.5).replace(/^-?\d+$/, "$&.0");
    return {
      what: `${nameOf(span)} ${whole || value === 0 ? "plus 1" : "times 1.5"}`,
      content: splice(text, span, shifted),
    };
  };
  const negate = (span: S): Damage => ({
    what: `${nameOf(span)} negated`,
    content: splice(text, span, `-${written(span)}`.replace(/^--/, "")),
  });
  const finite = spans.filter((span) => Number.isFinite(1.5 * Number(written(span))));
  const signed = spans.filter((span) => Number(written(span)) !== 0);
  return [way(finite, shift), way(signed, negate)];
}

function jsonWays(text: string, root: Node): Way[] {
  const nodes = nodesOf(root);
  const nameOf = (node: Node): string => {
    const parts = getNodePath(node).map((part) => (typeof part === "number" ? `[${part}]` : `.${part}`));
    return `\`${parts.join("").replace(/^\./, "")}\``;
  };
  const siblingOf = (node: Node, step: number): Node | undefined =>
    node.parent?.children?.[node.parent.children.indexOf(node) + step];
  const drop = (node: Node): Damage => {
    const [previous, next] = [siblingOf(node, -1), siblingOf(node, 1)];
    // With one of the commas beside it.
    const start = !next && previous ? previous.offset + previous.length : node.offset;
    const end = next ? next.offset : node.offset + node.length;
    const name = nameOf(node.type === "property" ? (node.children?.[1] ?? node) : node);
    return { what: `${name} dropped`, content: splice(text, { offset: start, length: end - start }, "") };
  };
  const numbers = nodes.filter(({ type }) => type === "number");
  const members = nodes.filter(({ type }) => type === "property");
  const items = nodes.filter(({ parent }) => parent?.type === "array");
  return [...numberWays(text, numbers, nameOf), way(members, drop), way(items, drop)];
}

function lineWays(text: string, delimiter: string | null): Way[] {
  const lines = text.split("\n");
  const header = delimiter === null ? [] : (lines[0] ?? "").trim().split(delimiter);
  const rows = [...lines.keys()].filter((index) => lines[index]?.trim() && (delimiter === null || index > 0));
  const nameOf = ({ offset, length }: Span): string => {
    const before = text.slice(0, offset).split("\n");
    const column = delimiter === null ? undefined : header[(before.at(-1) ?? "").split(delimiter).length - 1];
    return `\`${column ?? text.slice(offset, offset + length)}\` in line ${before.length}`;
  };
  const swappable = rows.filter((index) => lines[index + 1]?.trim() && lines[index + 1] !== lines[index]);
  return [
    ...numberWays(text, numbersIn(text), nameOf),
    way(rows.length > 1 ? rows : [], (index) => ({
      what: `line ${index + 1} dropped`,
      content: lines.toSpliced(index, 1).join("\n"),
    })),
    way(swappable, (index) => ({
      what: `lines ${index + 1} and ${index + 2} swapped`,
      content: lines.toSpliced(index, 2, ...lines.slice(index, index + 2).reverse()).join("\n"),
    })),
  ];
}

function codeWays(text: string): Way[] {
  const lines = text.split("\n");
  const places = lines.flatMap((line, index) => {
    // Comments and quoted text, blanked so that positions stay.
    const code = line.replace(/"[^"]*"|'[^']*'|(#|\/\/ ).*/g, (part) => " ".repeat(part.length));
    const words = Array.from(code.matchAll(/(?<=\s)[-+*/<>=!&|]{1,2}(?=\s)|\b[a-zA-Z]{2,5}\b/g));
    return words
      .filter(([word]) => Object.hasOwn(OPPOSITES, word))
      .map((match) => ({ index, word: match[0], offset: match.index }));
  });
  return [
    way(places, ({ index, word, offset }) => {
      const opposite = OPPOSITES[word] ?? "";
      const line = splice(lines[index] ?? "", { offset, length: word.length }, opposite);
      return {
        what: `\`${word}\` changed to \`${opposite}\` in line ${index + 1}`,
        content: lines.with(index, line).join("\n"),
      };
    }),
  ];
}
