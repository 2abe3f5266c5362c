import { posix } from "node:path";
import type { Tree } from "./tree.js";

/**
 * The old path of each added task that is a removed one under a new path: it kept its folder's name, or
 * more than half of its files. Object ids show that, so no blob is read.
 */
export function findRenames(
  before: Tree,
  removed: string[],
  after: Tree,
  added: string[],
): Map<string, string> {
  const renames = new Map<string, string>();
  const left = new Set(removed);
  const pair = (to: string, from: string): void => {
    if (!renames.has(to) && left.delete(from)) renames.set(to, from);
  };

  for (const to of added) {
    const namesakes = [...left].filter((from) => posix.basename(from) === posix.basename(to));
    if (namesakes.length === 1 && namesakes[0] !== undefined) pair(to, namesakes[0]);
  }

  const unpaired = [...left].map((from) => ({ from, files: new Set(filesOf(before, from)) }));
  const candidates = added
    .filter((to) => !renames.has(to))
    .flatMap((to) => {
      const own = filesOf(after, to);
      return unpaired.flatMap(({ from, files }) => {
        const share = own.filter((file) => files.has(file)).length / Math.max(own.length, files.size);
        return share > 0.5 ? [{ from, to, share }] : [];
      });
    });
  for (const { from, to } of candidates.sort((a, b) => b.share - a.share)) pair(to, from);
  return renames;
}

function filesOf(tree: Tree, task: string): string[] {
  return tree.under(task).map(({ path, oid }) => `${oid}${path.slice(task.length)}`);
}
