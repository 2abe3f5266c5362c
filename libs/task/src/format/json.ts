import { messageOf } from "../errors.js";
import { lineAt } from "../files/text.js";
import { slipIn } from "./slips.js";

const MOST_DEPTH = 200;

/** Like `JSON.parse`, but the error names the line, and nothing is so deep that a later walk overflows the stack. */
export function parseJson(text: string): unknown {
  const value = parseOrExplain(text.trimEnd());
  let level = isHolder(value) ? [value] : [];
  for (let depth = 1; level.length > 0; depth++) {
    if (depth > MOST_DEPTH) throw new Error(`it is nested deeper than the limit of ${MOST_DEPTH}`);
    level = level.flatMap((holder) =>
      (Array.isArray(holder) ? holder : Object.values(holder)).filter(isHolder),
    );
  }
  return value;
}

function isHolder(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

function parseOrExplain(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (text === "") throw new SyntaxError("it is empty", { cause: error });
    const [, cause = "", position] =
      /^(.*?)(?:(?: in JSON)? at position (\d+).*)?$/s.exec(messageOf(error)) ?? [];
    const line = position === undefined ? undefined : lineAt(text, Number(position));
    const slip = slipIn(text.split("\n", line ?? 1).at(-1) ?? "");
    const why = `${cause.replace(/ is not valid JSON$/, "").replace(/\s+/g, " ")}${slip ? `. ${slip.slice(0, -1)}` : ""}`;
    throw new SyntaxError(`${line === undefined ? "it" : `line ${line}`} is not JSON: ${why}`, {
      cause: error,
    });
  }
}
