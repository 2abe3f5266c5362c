import { posix } from "node:path";
import { gitignoreMatcher } from "../build/gitignore.js";
import { entriesIn } from "../files/entries.js";
import { readInside, resolveInside, unlessRefused } from "../files/inside.js";
import { requireFewPatterns } from "../build/dockerignore.js";
import { decodeText } from "../files/text.js";

export const HARBORIGNORE = ".harborignore";

interface Pattern {
  excludes: boolean;
  /** `*` and `folder/**` match each path under a folder as itself, not through that folder. */
  isCatchAll: boolean;
  matcher: (path: string) => boolean;
}

/**
 * True for the paths, relative to that folder, that are not uploaded: what a `.harborignore` at any depth
 * matches, links to that, and those files themselves.
 */
export async function uploadFilter(
  taskDir: string,
  folder: string,
): Promise<(path: string, isFolder: boolean) => boolean> {
  const root = await resolveInside(taskDir, folder);
  const rules = new Map<string, Pattern[]>();
  const links: string[] = [];

  function matches(path: string, isFolder: boolean): boolean {
    const names = path.split("/");
    if (names.at(-1) === HARBORIGNORE) return true;
    return names.some((_, last) =>
      lastWord(rules, names.slice(0, last + 1), isFolder || last < names.length - 1),
    );
  }

  async function load(base: string, relative: string): Promise<void> {
    const entries = await entriesIn(taskDir, posix.join(base, relative));
    const file = entries.find(({ path }) => posix.basename(path) === HARBORIGNORE);
    const bytes = file && (await readInside(taskDir, file.path));
    if (bytes) {
      const lines = decodeText(bytes).split(/\r\n?|\n/);
      requireFewPatterns(file.path, lines);
      rules.set(relative, lines.filter((line) => line.trim() !== "" && !line.startsWith("#")).map(patternOf));
    }
    for (const entry of entries) {
      const path = posix.relative(base, entry.path);
      if (entry.type === "link") links.push(path);
      if (entry.type === "folder" && !matches(path, true)) await load(base, path);
    }
  }

  if (root?.type !== "folder") return matches;
  await load(root.path, "");
  const skippedLinks = new Set<string>();
  for (const link of links) {
    const target = await unlessRefused(resolveInside(taskDir, posix.join(root.path, link)));
    if (!target) continue;
    const isFolder = target.type === "folder";
    const isHere = target.path.startsWith(`${root.path}/`);
    if (matches(link, isFolder) || (isHere && matches(posix.relative(root.path, target.path), isFolder))) {
      skippedLinks.add(link);
    }
  }
  return (path, isFolder) => skippedLinks.has(path) || matches(path, isFolder);
}

function patternOf(line: string): Pattern {
  const glob = line.replace(/^!/, "");
  // To Harbor, `folder/**` matches that folder too.
  const adapted = glob.replace(/^\/?(.+\/)\*\* *$/, "/$1");
  const isCatchAll = adapted !== glob || /^\*\*? *$/.test(glob);
  return { excludes: glob === line, isCatchAll, matcher: gitignoreMatcher(adapted) };
}

/** The deepest file of rules that says anything of a path decides. */
function lastWord(
  rules: ReadonlyMap<string, Pattern[]>,
  names: readonly string[],
  isFolder: boolean,
): boolean {
  for (let depth = names.length - 1; depth >= 0; depth--) {
    const patterns = rules.get(names.slice(0, depth).join("/"));
    const decisive = patterns && decisivePattern(patterns, names.slice(depth).join("/"), isFolder);
    if (decisive) return decisive.excludes;
  }
  return false;
}

/**
 * Harbor's rule, which is not quite Git's: the last pattern that matches the path itself, or else the last
 * that matches it as a folder or through one.
 */
function decisivePattern(patterns: readonly Pattern[], path: string, isFolder: boolean): Pattern | undefined {
  const matching = patterns.filter(({ matcher }) => matcher(isFolder ? `${path}/` : path));
  const throughFolder = ({ matcher }: Pattern): boolean =>
    isFolder || (path.includes("/") && matcher(`${posix.dirname(path)}/`));
  return matching.findLast((pattern) => pattern.isCatchAll || !throughFolder(pattern)) ?? matching.at(-1);
}
