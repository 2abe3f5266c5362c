import { posix } from "node:path";

/** One part of a path: a plain name, or a test of names. */
export type SourceSegment = string | ((name: string) => boolean);

/** A test of one character, or a run of them: within a name, across names, or of whole folders. */
export type Token = ((char: string) => boolean) | "*" | "**" | "**/";

/** Whether a path holds `*`, `?` or `[`. */
export function hasWildcard(pattern: string): boolean {
  return /[*?[]/.test(pattern);
}

/** The parts of a `COPY` source. A builder never leaves the context, so `/a` and `../a` both mean `a`. */
export function sourceSegments(pattern: string): SourceSegment[] {
  const names = posix.normalize(`/${pattern}`).split("/").filter(Boolean);
  return names.map((name) => (hasWildcard(name) ? nameMatcher(name) : name));
}

/** Whether the two agree as far as the shorter one goes. */
export function agree(segments: readonly SourceSegment[], names: readonly string[]): boolean {
  return names.every((name, index) => {
    const segment = segments[index];
    return segment === undefined || (typeof segment === "string" ? segment === name : segment(name));
  });
}

/** Go's `filepath.Match`. */
function nameMatcher(pattern: string): (name: string) => boolean {
  const tokens = piecesOf(pattern).map(tokenOf);
  return (name) => matchEnds(tokens, Array.from(name)).length > 0;
}

/** Splits a pattern into runs of stars, sets in brackets, and characters. An open set takes all the rest. */
export function piecesOf(pattern: string): string[] {
  return pattern.match(/\*+|\[(?:\\.|[^\]\\])*\]?|\\.|./gsu) ?? [];
}

/** Stars stay within a name here, however many they are. */
export function tokenOf(piece: string): Token {
  if (piece.startsWith("*")) return "*";
  if (piece === "?") return (char) => char !== "/";
  if (!piece.startsWith("[")) {
    const plain = piece.replace(/^\\(?=.)/s, "");
    return (char) => char === plain;
  }
  const negated = piece.startsWith("[^");
  const ranges = rangesOf(piece);
  return (char) => ranges !== null && negated !== ranges.some(([low, high]) => low <= char && char <= high);
}

/** Null for a set that is never closed, or that has a range the wrong way round. */
export function rangesOf(set: string): (readonly [low: string, high: string])[] | null {
  const inner = /^\[\^?((?:\\.|[^\\])*)\]$/su.exec(set)?.[1];
  if (inner === undefined) return null;
  const ranges = [...inner.matchAll(/\\?(.)(?:-\\?(.))?/gsu)].map(
    ([, low = "", high = low]) => [low, high] as const,
  );
  return ranges.every(([low, high]) => low <= high) ? ranges : null;
}

/**
 * The lengths at which the tokens match a path, or a folder above it. Each token passes over the path at
 * most once, whereas many stars could keep a regular expression busy for hours.
 */
export function matchEnds(tokens: readonly Token[], path: readonly string[]): number[] {
  let ends = [0];
  for (const token of tokens) {
    ends = advance(token, path, ends);
    if (ends.length === 0) break;
  }
  return ends.filter((end) => end === path.length || path[end] === "/");
}

/** Where a token can end, given where it can start. Both lists ascend. */
function advance(token: Token, path: readonly string[], starts: readonly number[]): number[] {
  const ends: number[] = [];
  if (typeof token === "function") {
    for (const start of starts) {
      const char = path[start];
      if (char !== undefined && token(char)) ends.push(start + 1);
    }
    return ends;
  }
  for (let at = starts[0] ?? Infinity, next = 0; at <= path.length; at++) {
    const afterSlash = path[at - 1] === "/";
    const runsOn = token === "*" ? !afterSlash && ends.at(-1) === at - 1 : token === "**" || afterSlash;
    const isStart = starts[next] === at;
    if (isStart) next += 1;
    if (isStart || runsOn) ends.push(at);
  }
  return ends;
}
