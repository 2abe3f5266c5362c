import parse from "parse-json";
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

export function isDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) return value.some((item) => isDeeper(item, levels - 1));
  for (const key in value) if (isDeeper((value as Record<string, unknown>)[key], levels - 1)) return true;
  return false;
}

function parseOrExplain(text: string): unknown {
  if (text === "") throw new SyntaxError("it is empty");
  try {
    return parse(text);
  } catch (error) {
    // The library's code frame is left out: a message is one line, and the frame is missing for text after the value.
    const [, why = "", position] =
      /^(.*?)(?:(?: in JSON)? at position (\d+)| is not valid JSON$|$)/s.exec(messageOf(error)) ?? [];
    const line = position === undefined ? undefined : lineAt(text, Number(position));
    const slip = slipIn(text.split("\n", line ?? 1).at(-1) ?? "");
    const explained = `${why.replace(/\s+/g, " ")}${slip ? `. ${slip.slice(0, -1)}` : ""}`;
    throw new SyntaxError(`${line ? `line ${line}` : "it"} is not JSON: ${explained}`, { cause: error });
  }
}
