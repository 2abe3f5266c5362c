import { posix } from "node:path";
import { taskError } from "../errors.js";
import { agree, matchEnds, piecesOf, rangesOf, sourceSegments, tokenOf, type Token } from "./wildcards.js";

export interface IgnoreRules {
  ignores(path: string): boolean;
  /** Whether a `!` line may bring back something under an ignored folder. */
  mayKeepUnder(folder: string): boolean;
}

interface Rule {
  keeps: boolean;
  names: string[];
  tokens: Token[];
}

const MOST_LINES = 10_000;

/** Each file of a folder is tried against each line. */
export function requireFewPatterns(file: string, lines: readonly string[]): void {
  if (lines.length <= MOST_LINES + Number(lines.at(-1) === "")) return;
  throw taskError("file-too-large", `${file} is over the limit of 10,000 lines. Use wildcards.`);
}

export function ignoreRules(text: string | null): IgnoreRules {
  const lines = (text ?? "").replace(/^\uFEFF/, "").split(/\r\n?|\n/);
  requireFewPatterns(".dockerignore", lines);
  const rules = lines.flatMap((line, index) => ruleOf(line, index + 1) ?? []);
  const exceptions = rules
    .filter(({ keeps }) => keeps)
    .map(({ names }) => {
      const spanning = names.findIndex((name) => name.includes("**"));
      return sourceSegments((spanning < 0 ? names : names.slice(0, spanning)).join("/"));
    });
  return {
    ignores(path) {
      const chars = Array.from(path);
      return rules.findLast(({ tokens }) => matchEnds(tokens, chars).length > 0)?.keeps === false;
    },
    mayKeepUnder(folder) {
      const names = folder.split("/");
      return exceptions.some((segments) => agree(segments, names));
    },
  };
}

function ruleOf(text: string, line: number): Rule | null {
  const written = text.trim().replace(/^!\s*/, "");
  if (text.startsWith("#") || written === "") return null;
  const names = posix.normalize(written).split("/").filter(Boolean);
  const pieces = piecesOf(names.join("/"));
  if (pieces.some((piece) => piece.startsWith("[") && rangesOf(piece) === null)) {
    const fix = "Close each [ with ], or put a backslash before it.";
    throw taskError("dockerignore-invalid", `Line ${line} of .dockerignore is not a pattern. ${fix}`);
  }
  return { keeps: text.trim().startsWith("!"), names, tokens: tokensOf(pieces) };
}

/** Docker reads stars in pairs. A pair spans folders wherever it stands, and takes the slash after it. */
function tokensOf(pieces: readonly string[]): Token[] {
  const endsInPair = (piece = ""): boolean => piece.startsWith("*") && piece.length % 2 === 0;
  return pieces.flatMap((piece, index): Token[] => {
    if (piece === "/" && endsInPair(pieces[index - 1])) return [];
    if (!piece.startsWith("**")) return [tokenOf(piece)];
    return endsInPair(piece) && index < pieces.length - 1 ? ["**/"] : ["**"];
  });
}
