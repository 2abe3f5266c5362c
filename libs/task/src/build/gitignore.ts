import { matchEnds, piecesOf, tokenOf, type Token } from "./wildcards.js";

// The `ignore` package takes seconds over a pattern with a few `**`, and a pull request writes these patterns.

/** One pattern in Git's syntax, without a `!`. True for what it names and all under that. A folder's path ends in `/`. */
export function gitignoreMatcher(line: string): (path: string) => boolean {
  const pieces = piecesOf(line);
  while (pieces.at(-1) === " ") pieces.pop();
  const foldersOnly = pieces.at(-1) === "/";
  if (foldersOnly) pieces.pop();
  const anyDepth: Token[] = pieces.some((piece) => piece.includes("/")) ? [] : ["**/"];
  if (pieces[0] === "/") pieces.shift();
  const tokens = [...anyDepth, ...tokensOf(pieces)];
  return (path) => {
    const isFolder = path.endsWith("/");
    const chars = Array.from(isFolder ? path.slice(0, -1) : path);
    return matchEnds(tokens, chars).some((end) => isFolder || !foldersOnly || end < chars.length);
  };
}

/** True for the paths that an artifact's `exclude` leaves out. As with tar, a pattern may match from any depth. */
export function excludeFilter(patterns: readonly string[]): (path: string) => boolean {
  const matchers = patterns
    .map((pattern) => pattern.replace(/^\.\/|\/$/g, ""))
    .filter(Boolean)
    .map((pattern) => gitignoreMatcher(`**/${pattern}`));
  return (path) => matchers.some((matches) => matches(path));
}

/** Only stars that are a whole name span folders, and no set matches a slash. */
function tokensOf(pieces: readonly string[]): Token[] {
  const spans = (index: number): boolean =>
    pieces[index]?.startsWith("**") === true &&
    [pieces[index - 1], pieces[index + 1]].every((beside = "/") => beside === "/");
  return pieces.flatMap((piece, index): Token[] => {
    if (spans(index)) return [index === pieces.length - 1 ? "**" : "**/"];
    if (piece === "/") return spans(index - 1) ? [] : [tokenOf(piece)];
    const token = tokenOf(piece.replace(/^\[!/, "[^"));
    return [typeof token === "string" ? token : (char) => char !== "/" && token(char)];
  });
}
