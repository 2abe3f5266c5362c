import { messageOf } from "../errors.js";
import { lineAt } from "../files/text.js";
import { slipIn } from "./slips.js";

const MOST_DEPTH = 200;

/** Like `JSON.parse`, but the error names the line, and nothing is so deep that a later walk overflows the stack. */
export function parseJson(text: string): unknown {
  const value = parseOrExplain(text.trimEnd());
  if (isDeeper(value, MOST_DEPTH)) throw new Error(`it is nested deeper than the limit of ${MOST_DEPTH}`);
  return value;
}

function isDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) return value.some((item) => isDeeper(item, levels - 1));
  for (const key in value) if (isDeeper((value as Record<string, unknown>)[key], levels - 1)) return true;
  return false;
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
