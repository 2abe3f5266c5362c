// README.md and docs/, as the tests read them.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { marked } from "marked";
import { projectRoot } from "../cli.js";

export const pages = [
  "README.md",
  ...readdirSync(join(projectRoot, "docs"), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

const lexed = new Map();

/** A page's tokens of these types, those inside lists, tables and quotes included. */
export function tokensOf(page: string, ...types: string[]) {
  if (!lexed.has(page)) {
    const all = [];
    const tokens = marked.lexer(readFileSync(join(projectRoot, page), "utf8"));
    marked.walkTokens(tokens, (token) => void all.push(token));
    lexed.set(page, all);
  }
  return lexed.get(page).filter(({ type }) => types.includes(type));
}

/** As GitHub makes them of the headings. */
export function anchorsOf(page: string) {
  const slugs = tokensOf(page, "heading").map(({ text }) =>
    text
      .replace(/\]\(.*?\)/g, "")
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
  return slugs.map((slug, n) => {
    const earlier = slugs.slice(0, n).filter((other) => other === slug).length;
    return earlier > 0 ? `${slug}-${earlier}` : slug;
  });
}

export interface Block {
  page: string;
  text: string;
  /** Undefined for a block that no test knows what to do with. */
  kind: string | undefined;
}

/** The first that fits says what a block is: by its page, its language and its text. */
const KINDS: [kind: string, page: RegExp, language: RegExp, text: RegExp][] = [
  ["packaged", /\/plugins\.md/, /^sh$/, /^/],
  ["packaged", /\/(library|plugins)\.md/, /^(ts|js|yaml)$/, /^(\/\/|#) \S+\n/],
  ["stage", /\/stages\.md/, /^(ts|yaml)$/, /^/],
  ["tutorial", /\/tutorial\.md/, /^sh$/, /^/],
  ["test script", /^/, /^(ba)?sh$/, /^#!.*\/logs\/verifier/s],
  ["variables", /^/, /^(ba)?sh$/, /^(\w+=\S*\n?)+$/],
  ["commands", /^/, /^(ba)?sh$/, /^/],
  ["task.toml", /^/, /^toml$/, /^/],
  ["compose", /^/, /^yaml$/, /^services:/m],
  ["workflow steps", /^/, /^yaml$/, /^- /],
  ["job", /^/, /^(yaml|json)$/, /\b(job_name|datasets|n_attempts|model_name)"?:/],
  ["configuration", /^/, /^(yaml|json)$/, /^/],
  ["program", /^/, /^js$/, /^import /],
  ["model script", /\/scripted-model\.md/, /^js$/, /^const script = /],
  ["comment", /^/, /^(text)?$/, /^\/test-deploy .*$/],
  ["diagram", /\/architecture\.md/, /^text$/, /─/],
];

export const blocks: Block[] = pages.flatMap((page) =>
  tokensOf(page, "code").map(({ lang = "", text }) => ({
    page,
    text,
    kind: KINDS.find(([, ...patterns]) => patterns.every((it, n) => it.test([page, lang, text][n])))?.[0],
  })),
);

/** For `it.each`. It throws if there is none, since that test would be gone without a word. */
export function blocksOf(kind: string) {
  const found = blocks.filter((block) => block.kind === kind);
  if (found.length === 0) throw new Error(`The manual has no block of the kind "${kind}". Remove its test.`);
  return found;
}

export interface CommandLine {
  where: string;
  /** Without its comment. */
  line: string;
  /** The `export` lines above it in its block. */
  exports: string[];
}

export function commandsIn(where: string, text: string): CommandLine[] {
  const lines = text
    .replace(/\s*\\\n\s*/g, " ")
    .split("\n")
    .map((line) => line.replace(/(^|\s)#.*/, "").trim())
    .filter(Boolean);
  const isExport = (line) => /^export( \w+=\S+)+$/.test(line);
  return lines.flatMap((line, n) =>
    isExport(line) ? [] : { where, line, exports: lines.slice(0, n).filter(isExport) },
  );
}
