import { partsOf, readTree, type Node } from "../syntax/tree.js";

/** A simple statement, or the head of a compound one. */
export interface Statement {
  line: number;
  /** Its words and signs, with `""` for each string. */
  code: string[];
  /** What stands between the quotes of each string. */
  strings: { text: string; line: number }[];
}

/** A function or a method. */
export interface Definition {
  line: number;
  name: string;
  /** Its head too, and the functions within it. */
  body: Statement[];
}

export interface Python {
  statements: Statement[];
  /** Those that are in no other function, and have no syntax error. */
  definitions: Definition[];
  /** Only its start was read. */
  isCut: boolean;
}

const MAX_DEPTH = 100;
const WHOLE = new Set(["string", "block"]);

export function readPython(written: string, firstLine = 1): Promise<Python> {
  // Python ends a line at a lone CR too, and the grammar does not.
  const text = written.replace(/\r\n?/g, "\n");
  const statements: Statement[] = [];
  const definitions: Definition[] = [];
  const lineOf = (node: Node): number => firstLine + node.startPosition.row;

  function readBlock(block: Node, depth: number, inFunction: boolean): void {
    for (const node of depth < MAX_DEPTH ? block.namedChildren : []) {
      if (node.type === "decorated_definition") readBlock(node, depth + 1, inFunction);
      else readStatement(node, depth, inFunction);
    }
  }

  function readStatement(node: Node, depth: number, inFunction: boolean): void {
    const name = node.type === "function_definition" ? node.childForFieldName("name")?.text : undefined;
    const first = statements.length;
    let statement: Statement | undefined;
    const add = (part: Node): void => {
      if (!statement) statements.push((statement = { line: lineOf(part), code: [], strings: [] }));
      statement.code.push(part.type === "string" ? '""' : part.text);
      if (part.type !== "string") return;
      const content = text.slice(part.firstChild?.endIndex, part.lastChild?.startIndex);
      statement.strings.push({ text: content, line: lineOf(part) });
    };
    for (const part of partsOf(node, WHOLE)) {
      if (part.type !== "block") {
        add(part);
        continue;
      }
      // `if not path.exists(): raise Missing` is one claim.
      if (!name && lineOf(part) === statement?.line) for (const inner of partsOf(part, WHOLE)) add(inner);
      else readBlock(part, depth + 1, inFunction || name !== undefined);
      statement = undefined;
    }
    if (name && !inFunction && !node.hasError)
      definitions.push({ line: lineOf(node), name, body: statements.slice(first) });
  }

  return readTree("python", text, (root, isCut) => {
    readBlock(root, 0, false);
    return { statements, definitions, isCut };
  });
}
