import { createRequire } from "node:module";
import type * as Ast from "dockerfile-ast";

/** A `name=value`, or a name alone. */
export type NameAndValue = readonly [name: string, value: string | undefined];

export interface Heredoc {
  /** As the instruction spells it, such as `<<-"EOF"`. */
  word: string;
  name: string;
  /** Each line ends in `\n`. After `<<-`, none starts with a tab. */
  body: string;
  /** Where the body starts. */
  line: number;
  /** Its word has no quotes, so variables in its body count. */
  expands: boolean;
  closed: boolean;
}

export interface Instruction {
  /** In upper case. */
  keyword: string;
  /** In order, without dashes or quotes. A name may repeat. */
  flags: NameAndValue[];
  /** What follows the flags, on one line. */
  rest: string;
  /** `rest`, split at spaces outside quotes. The quotes stay. */
  words: string[];
  /** The strings of the JSON form, or null for the plain form. */
  json: string[] | null;
  heredocs: Heredoc[];
  /** All of it on one line, without the heredocs' bodies. */
  text: string;
  line: number;
  /** The last line before any heredoc's body. */
  lastLine: number;
  /** How many lines its heredocs take, after that. */
  bodyLines: number;
}

const TAKES_HEREDOCS = /^(ONBUILD\s+)?(RUN|COPY|ADD)\s/i;
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'[^']*'`;
const WORD = new RegExp(String.raw`(?:${QUOTED}|\\.|\S)+`, "g");
const BACKTICK_WORD = /(?:"(?:[^"`]|`.)*"|'[^']*'|`.|\S)+/g;
const FLAG = new RegExp(String.raw`^--(${WORD.source})\s*`);
/** A heredoc's word, or else any other word, so that a `<<` within one is passed over. */
const HEREDOC = new RegExp(String.raw`\d*<<(-?)\s*(${WORD.source})|${WORD.source}`, "g");

/** Splits after each line ending, so that joining gives the text back. */
export function splitLines(text: string): string[] {
  return text.split(/(?<=\n|\r(?!\n))/);
}

export function splitPair(word: string): NameAndValue {
  const at = word.indexOf("=");
  return at < 0 ? [word, undefined] : [word.slice(0, at), word.slice(at + 1)];
}

/** Never throws, whatever the text. Lines count from 1, and no variable is filled in. */
export function readInstructions(dockerfile: string): { instructions: Instruction[]; escape: string } {
  // Loaded on first use: it takes longer to load than all the rest of this library's own code.
  const { DockerfileParser } = createRequire(import.meta.url)("dockerfile-ast") as typeof Ast;
  // The library only splits the text. It is shown no heredocs, as it takes a quoted `<<WORD` for one and
  // misses `<< WORD`; and no flags or stages, for which it needs quadratic time.
  const masked = dockerfile.replace(/<<|--|from/gi, (found) => "_".repeat(found.length));
  const parsed = DockerfileParser.parse(masked);
  const escape = parsed.getEscapeCharacter();
  const lines = splitLines(dockerfile).map((line) => line.replace(/\r?\n$|\r$/, ""));
  const instructions: Instruction[] = [];
  let next = 0;
  for (const { start, end } of parsed.getInstructions().map((each) => each.getRange())) {
    if (start.line < next) continue;
    const text = joinLines(lines.slice(start.line, end.line + 1), escape);
    const { keyword, flags, rest } = splitInstruction(text);
    const words = rest.match(escape === "`" ? BACKTICK_WORD : WORD) ?? [];
    const lastLine = end.line + 1;
    const { heredocs, bodyLines } = readHeredocs(TAKES_HEREDOCS.test(text) ? rest : "", lines, lastLine);
    const place = { line: start.line + 1, lastLine, bodyLines };
    instructions.push({ keyword, flags, rest, words, json: jsonForm(rest), heredocs, text, ...place });
    next = lastLine + bodyLines;
  }
  return { instructions, escape };
}

/** What an `ARG` or an `ENV` sets, with its quotes. */
export function instructionAssignments({ keyword, rest, words }: Instruction): NameAndValue[] {
  const [first = "", second] = words;
  const isOldForm = keyword === "ENV" && second !== undefined && !first.includes("=");
  return isOldForm ? [[first, rest.slice(first.length).trim()]] : words.map(splitPair);
}

/** The paths of a `COPY`, an `ADD` or a `VOLUME`. Outside the JSON form, builders split at every space, quoted or not. */
export function instructionPaths({ rest, json, heredocs }: Instruction): string[] {
  const opening = new Set(heredocs.map(({ word }) => word));
  const plain = rest.replace(HEREDOC, (word) => (opening.has(word) ? "" : word));
  return json ?? plain.trim().split(/\s+/);
}

function joinLines(lines: string[], escape: string): string {
  return lines
    .filter((line) => !/^\s*(#|$)/.test(line))
    .map((line) => (line.trimEnd().endsWith(escape) ? line.trimEnd().slice(0, -1) : line))
    .join("")
    .trim();
}

function splitInstruction(text: string): Pick<Instruction, "keyword" | "flags" | "rest"> {
  const [keyword = ""] = text.split(/\s/, 1);
  const flags: NameAndValue[] = [];
  let rest = text.slice(keyword.length).trimStart();
  for (let flag = FLAG.exec(rest); flag; flag = FLAG.exec(rest)) {
    flags.push(splitPair((flag[1] ?? "").replace(/["']/g, "")));
    rest = rest.slice(flag[0].length);
  }
  return { keyword: keyword.toUpperCase(), flags, rest };
}

function jsonForm(rest: string): string[] | null {
  if (!rest.startsWith("[")) return null;
  try {
    const list = JSON.parse(rest) as unknown[];
    return list.every((item) => typeof item === "string") ? list : null;
  } catch {
    return null;
  }
}

/** `first` is the index of the line after the instruction. */
function readHeredocs(
  rest: string,
  lines: readonly string[],
  first: number,
): Pick<Instruction, "heredocs" | "bodyLines"> {
  const heredocs: Heredoc[] = [];
  let next = first;
  for (const [word, dash, quoted] of rest.replace(/\$\(\([^()]*\)\)/g, "0").matchAll(HEREDOC)) {
    if (quoted === undefined || quoted.includes("<")) continue;
    const name = quoted.replace(/["'\\]/g, "");
    const heredoc = { word, name, body: "", line: next + 1, expands: name === quoted, closed: false };
    while (next < lines.length && !heredoc.closed) {
      const written = lines[next++] ?? "";
      const text = dash ? written.replace(/^\t+/, "") : written;
      if (text === name) heredoc.closed = true;
      else heredoc.body += `${text}\n`;
    }
    heredocs.push(heredoc);
  }
  return { heredocs, bodyLines: next - first };
}
