import { parse, TomlError } from "smol-toml";
import type { KeyPath } from "./keys.js";
import type { Findings } from "./rules.js";
import { slipIn } from "./slips.js";

const FILE = "task.toml";
const MAX_DEPTH = 32;

const TOKEN = new RegExp(
  [
    String.raw`"""(?:[^"\\]|\\.|"(?!""))*"{3,5}`,
    String.raw`'''.*?'{3,5}`,
    String.raw`"(?:[^"\\]|\\.)*"`,
    String.raw`'[^']*'`,
    String.raw`#[^\n]*`,
    String.raw`[\n=[\]{},]`,
    String.raw`[^\s=[\]{},#"']+`,
  ].join("|"),
  "gs",
);

interface Token {
  text: string;
  line: number;
}

/** A key or an item of a list. They form a tree, so a table's long name is not copied for each of its keys. */
interface Place {
  line: number | undefined;
  depth: number;
  inside?: Map<string | number, Place>;
  /** For a list of tables, how many it has so far. */
  tables?: number;
  typed?: string;
}

/** Where each key of a valid document is, which the parser does not tell. */
export class Places {
  /** Lines that need TOML 1.1. */
  readonly newerSyntax = new Set<number>();
  /** Lines with a day that the calendar lacks. */
  readonly impossibleDates = new Set<number>();
  tooDeepAt: number | undefined;
  private readonly root: Place = { line: undefined, depth: 0 };
  /** Last first. */
  private readonly tokens: Token[] = [];

  constructor(text: string) {
    let line = 1;
    for (const [token] of text.matchAll(TOKEN)) {
      if (!token.startsWith("#")) this.tokens.push({ text: token, line });
      if (token.startsWith('"') && /\\[ex]/.test(token.replaceAll("\\\\", ""))) this.newerSyntax.add(line);
      line += token.split("\n").length - 1;
    }
    this.tokens.reverse();
    let table = this.root;
    while (this.tokens.length > 0) {
      if (this.take("[")) table = this.header();
      else if (!this.take("\n")) this.pair(table);
    }
  }

  /** The line of a key, or else of the nearest table around it. */
  lineOf(path: KeyPath): number | undefined {
    return this.nearest(path).line;
  }

  /** A number or a boolean as it was typed: `3.10`, not 3.1. */
  typedAt(path: KeyPath): string | undefined {
    const { depth, typed } = this.nearest(path);
    return depth === path.length ? typed : undefined;
  }

  private nearest(path: KeyPath): Place {
    let place = this.root;
    for (const part of path) {
      const inner = place.inside?.get(part);
      if (!inner) break;
      place = inner;
    }
    return place;
  }

  private take(text: string): boolean {
    return this.tokens.at(-1)?.text === text && this.tokens.pop() !== undefined;
  }

  private line(): number {
    return this.tokens.at(-1)?.line ?? 1;
  }

  private until(...ends: string[]): string[] {
    const taken: string[] = [];
    for (let next = this.tokens.at(-1); next && !ends.includes(next.text); next = this.tokens.at(-1)) {
      taken.push(next.text);
      this.tokens.pop();
    }
    return taken;
  }

  private key(end: string): string[] {
    const parts = this.until(end).flatMap((text) =>
      /^["']/.test(text) ? [parse(`key = ${text}`).key as string] : text.split(".").filter(Boolean),
    );
    this.take(end);
    return parts.slice(0, MAX_DEPTH + 1);
  }

  private note(above: Place, part: string | number, line: number): Place {
    const place = above.inside?.get(part) ?? { line, depth: above.depth + 1 };
    (above.inside ??= new Map()).set(part, place);
    if (place.depth > MAX_DEPTH) this.tooDeepAt ??= line;
    return place;
  }

  private header(): Place {
    const line = this.line();
    const isList = this.take("[");
    const parts = this.key("]");
    this.take("]");
    return parts.reduce((above, part, index) => {
      const place = this.note(above, part, line);
      if (isList && index === parts.length - 1) place.tables = (place.tables ?? 0) + 1;
      return place.tables === undefined ? place : this.note(place, place.tables - 1, line);
    }, this.root);
  }

  private pair(table: Place): void {
    const line = this.line();
    this.value(this.key("=").reduce((above, part) => this.note(above, part, line), table));
  }

  private value(place: Place): void {
    if (this.tooDeepAt) this.tokens.length = 0;
    else if (this.take("[")) this.list(place);
    else if (this.take("{")) this.inlineTable(place);
    else {
      const line = this.line();
      place.typed = this.until("\n", ",", "]", "}").join(" ");
      if (isImpossibleDate(place.typed)) this.impossibleDates.add(line);
      if (/^([\d-]{10}[T ])?\d\d:\d\d(?!:\d\d(\D|$))/i.test(place.typed)) this.newerSyntax.add(line);
    }
  }

  private list(place: Place): void {
    let index = 0;
    while (this.tokens.length > 0 && !this.take("]")) {
      if (!this.take("\n") && !this.take(",")) this.value(this.note(place, index++, this.line()));
    }
  }

  private inlineTable(place: Place): void {
    const line = this.line();
    while (this.tokens.length > 0 && !this.take("}")) {
      if (this.take("\n")) this.newerSyntax.add(line);
      else if (!this.take(",")) this.pair(place);
      else if (this.tokens.at(-1)?.text === "}") this.newerSyntax.add(line);
    }
  }
}

/** Null, with a finding, if the text is not TOML. Dates become text. */
export function readToml(text: string, findings: Findings): { data: unknown; places: Places } | null {
  let parsed: unknown;
  try {
    parsed = parse(text, { integersAsBigInt: "asNeeded", maxDepth: MAX_DEPTH });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    findings.add(
      "toml-syntax",
      syntaxMessage(error, text.split("\n")[error.line - 1] ?? ""),
      FILE,
      error.line,
    );
    return null;
  }
  const places = new Places(text);
  if (places.tooDeepAt) {
    const message = `Keys are nested deeper than the limit of ${MAX_DEPTH}. Flatten them.`;
    findings.add("toml-syntax", message, FILE, places.tooDeepAt);
    return null;
  }
  for (const line of places.newerSyntax) {
    const fix =
      "Keep an inline table on one line with no comma at its end, give a time its seconds, and write \\u for \\e and \\x.";
    findings.add("harbor-differs", `This is TOML 1.1, which Harbor refuses. ${fix}`, FILE, line);
  }
  for (const line of places.impossibleDates)
    findings.add("harbor-differs", "There is no such date, so Harbor refuses the file. Mend it.", FILE, line);
  return { data: plain(parsed), places };
}

/** The parser leaves dates to JavaScript, which takes 30 February, the year 0 and `2024- 1-01`. */
function isImpossibleDate(typed: string): boolean {
  if (!/^\d{4}-/.test(typed)) return false;
  const day = /^(?!0000)\d{4}-\d\d-\d\d/.exec(typed)?.[0];
  return day === undefined || new Date(day).getUTCDate() !== Number(day.slice(8));
}

function plain(value: unknown): unknown {
  if (value instanceof Date) return value.toISOString();
  if (typeof value === "bigint") return Number(value);
  if (Array.isArray(value)) return value.map(plain);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]));
}

const HINTS: readonly [RegExp, string][] = [
  [/=\s*(True|False|TRUE|FALSE)\b/, "Write true and false in lower case."],
  [/^\s*[\w-]+\s*:/, "Write key = value, not key: value."],
  [/=\s*(?!true\b|false\b)([A-Za-z/$]|[\d.]+\s*[A-Za-z])/, 'Put text in quotes, as in memory = "4G".'],
];

function syntaxMessage(error: TomlError, line: string): string {
  const cause = error.message.split("\n")[0]?.replace("Invalid TOML document: ", "") ?? "";
  const hint = slipIn(line) ?? HINTS.find(([pattern]) => pattern.test(line))?.[1] ?? "Mend the line.";
  return `This is not valid TOML at column ${error.column}: ${cause}. ${hint}`;
}
