import { once } from "node:events";

const PIECE_CHARACTERS = 65_536;

/** Prints what `JSON.stringify(document, null, 2)` gives, without holding a large job's text all at once. */
export async function printJson(document: object, stream: NodeJS.WritableStream): Promise<void> {
  let text = "";
  for (const piece of piecesOf(document)) {
    text += piece;
    if (text.length < PIECE_CHARACTERS) continue;
    // A reader that has gone is no failure of the command.
    if (!stream.write(text) && !(await once(stream, "drain").catch(() => null))) return;
    text = "";
  }
  stream.write(text);
}

function* piecesOf(document: object): Generator<string> {
  const indented = (value: unknown, indent: string): string =>
    JSON.stringify(value, null, 2).replaceAll("\n", `\n${indent}`);
  const entries = Object.entries(document).filter(([, value]) => value !== undefined);
  yield "{";
  for (const [index, [key, value]] of entries.entries()) {
    yield `${index > 0 ? "," : ""}\n  ${JSON.stringify(key)}: `;
    if (!Array.isArray(value) || value.length === 0) {
      yield indented(value, "  ");
      continue;
    }
    for (const [place, item] of value.entries())
      yield `${place > 0 ? "," : "["}\n    ${indented(item, "    ")}`;
    yield "\n  ]";
  }
  yield "\n}\n";
}
