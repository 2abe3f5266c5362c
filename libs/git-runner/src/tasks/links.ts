import { taskOf } from "./find.js";
import { foldersAbove, relativeTo, type Resolved, type Tree } from "./tree.js";

/** What a trial reads of a task. A link among its other files, such as a README, changes no score. */
const READ_BY_TRIALS = /^(task\.toml|instruction\.md|environment|solution|steps|tests)(\/|$)/;

/** The tasks with a link that leads to a changed path. */
export async function findLinking(
  tree: Tree,
  tasks: ReadonlySet<string>,
  changed: readonly string[],
): Promise<string[]> {
  const linking = new Set<string>();
  for (const { path } of tree.linksUnder(".")) {
    const task = taskOf(tasks, path);
    if (task === undefined || !READ_BY_TRIALS.test(relativeTo(task, path) ?? "")) continue;
    if (reachedBy(await tree.resolve(path), changed).length > 0) linking.add(task);
  }
  return [...linking];
}

/** The changed paths that are a link on the way, the target, in the target, or a submodule around it. */
export function reachedBy({ path: target, links }: Resolved, changed: readonly string[]): string[] {
  const onTheWay = new Set([
    ...links.map(({ path }) => path),
    ...(target === null ? [] : [...foldersAbove(target), target]),
  ]);
  return changed.filter(
    (path) => onTheWay.has(path) || (target !== null && relativeTo(target, path) !== null),
  );
}
