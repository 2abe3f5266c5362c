import { parse, TomlError } from "smol-toml";
import { ParseError, parseTOML } from "toml-eslint-parser";
import { isDeeper } from "../values/json.js";
import { isTable } from "../values/keys.js";
import { MAX_DEPTH, Places } from "./key-places.js";
import type { Findings } from "../findings/rules.js";
import { slipIn } from "../values/slips.js";

const FILE = "task.toml";

/** Null, with a finding, if the text is not TOML. Dates become text. */
export function readToml(text: string, findings: Findings): { data: unknown; places: Places } | null {
  let parsed: unknown;
  try {
    parsed = parse(text, { integersAsBigInt: "asNeeded", maxDepth: MAX_DEPTH });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    findings.add("toml-syntax", syntaxMessage(error, text), FILE, error.line);
    return null;
  }
  const places = new Places(text);
  if (isDeeper(parsed, MAX_DEPTH)) {
    const message = `Keys are nested deeper than the limit of ${MAX_DEPTH}. Flatten them.`;
    findings.add("toml-syntax", message, FILE, places.tooDeepAt);
    return null;
  }
  const refusal = harborRefusal(text);
  if (refusal) findings.add("harbor-differs", refusal.message, FILE, refusal.line);
  // The parser stops at its first refusal, so each key is then tried alone.
  for (const { range, loc } of refusal ? places.pairs : []) {
    const own = harborRefusal(text.slice(...range));
    if (own) findings.add("harbor-differs", own.message, FILE, loc.start.line + own.line - 1);
  }
  return { data: plain(parsed), places };
}

const NO_SUCH_DATE = "There is no such date, so Harbor refuses the file. Mend it.";
const NEWER_SYNTAX =
  "This is TOML 1.1, which Harbor refuses. Keep an inline table on one line with no comma at its end, give a time its seconds, and write \\u for \\e and \\x.";

/** The first thing that we read and Python's tomllib refuses: it knows only TOML 1.0, and has no year 0. */
function harborRefusal(text: string): { message: string; line: number } | undefined {
  try {
    const { tokens } = parseTOML(text, { tomlVersion: "1.0" });
    const date = tokens.find(({ type, value }) => type.includes("Date") && value.startsWith("0000"));
    return date && { message: NO_SUCH_DATE, line: date.loc.start.line };
  } catch (error) {
    if (!(error instanceof ParseError)) return undefined;
    const message = error.message.includes("invalid date") ? NO_SUCH_DATE : NEWER_SYNTAX;
    return { message, line: error.lineNumber };
  }
}

function plain(value: unknown): unknown {
  if (value instanceof Date) return value.toISOString();
  if (typeof value === "bigint") return Number(value);
  if (Array.isArray(value)) return value.map(plain);
  if (!isTable(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]));
}

const HINTS: readonly [RegExp, string][] = [
  [/=\s*(True|False|TRUE|FALSE)\b/, "Write true and false in lower case."],
  [/^\s*[\w-]+\s*:/, "Write key = value, not key: value."],
  [/=\s*(?!true\b|false\b)([A-Za-z/$]|[\d.]+\s*[A-Za-z])/, 'Put text in quotes, as in memory = "4G".'],
];

function syntaxMessage(error: TomlError, text: string): string {
  const line = text.split("\n")[error.line - 1] ?? "";
  const cause = error.message.split("\n")[0]?.replace("Invalid TOML document: ", "") ?? "";
  const hint = slipIn(line) ?? HINTS.find(([pattern]) => pattern.test(line))?.[1] ?? "Mend the line.";
  return `This is not valid TOML at column ${error.column}: ${cause}. ${hint}`;
}
