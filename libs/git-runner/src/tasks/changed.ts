import { posix } from "node:path";
import type { ChangedTask, ChangedTasks, TaskLayout } from "@benchgate/registry";
import picomatch from "picomatch";
import { findTasks, taskOf } from "./find.js";
import { ImageGraph } from "./image-graph.js";
import { findLinking } from "./links.js";
import { findRenames } from "./renames.js";
import { foldersAbove, relativeTo, tidy, type Tree } from "./tree.js";
import { findUntested } from "./untested.js";

export async function findChangedTasks(
  before: Tree,
  after: Tree,
  { tasksDir, ignorePaths = [], images }: TaskLayout,
): Promise<ChangedTasks> {
  const paths = after.diff(before);
  const matches = picomatch(ignorePaths.map(tidy), { dot: true, nonegate: true });
  // Only whole tasks are matched, so that no pattern hides a change to a part of one.
  const isIgnored = (path: string): boolean => [...foldersAbove(path), path].some((each) => matches(each));
  const gated = (tasks: Set<string>): Set<string> => new Set([...tasks].filter((task) => !isIgnored(task)));
  const all = findTasks(after, tasksDir);
  const [old, current] = [gated(findTasks(before, tasksDir)), gated(all)];
  const added = [...current].filter((task) => !old.has(task));
  const removed = [...old].filter((task) => !current.has(task));
  const renames = findRenames(before, removed, after, added);
  const renamed = new Set(renames.values());
  const rebuilt = await findRebuilt([...current], paths, new ImageGraph(after, images));
  const edited = paths.flatMap((path) => taskOf(all, path) ?? []);
  const touched = [
    ...edited.filter((task) => current.has(task)),
    ...(await findLinking(after, current, paths)),
  ];
  const untested = await findUntested({ tree: after, tasksDir, tasks: all, changed: paths });
  const untestedPaths = new Set(untested.map(({ path }) => path));

  const describe = (path: string): ChangedTask => ({
    name: posix.basename(path),
    path,
    change: !current.has(path) ? "removed" : old.has(path) || renames.has(path) ? "modified" : "added",
    renamedFrom: renames.get(path) ?? null,
    changedBaseImages: rebuilt.get(path) ?? [],
  });
  const gone = removed.filter((task) => !renamed.has(task));
  const isStray = (path: string): boolean =>
    (path === tasksDir || relativeTo(tasksDir, path) !== null) &&
    taskOf(all, path) === undefined &&
    taskOf(untestedPaths, path) === undefined &&
    !isIgnored(path) &&
    (after.get(path) !== undefined || taskOf(old, path) === undefined);
  return {
    tasks: [...new Set([...added, ...touched, ...rebuilt.keys(), ...gone])].sort().map(describe),
    untested: untested.filter(({ path }) => !isIgnored(path)).map(({ finding }) => finding),
    ignored: [...new Set([...edited, ...untestedPaths])].filter(isIgnored).sort(),
    strayFiles: paths.filter(isStray).sort(),
  };
}

/** The changed base images under each task that has any. No task is read unless an image changed. */
async function findRebuilt(
  tasks: string[],
  paths: string[],
  images: ImageGraph,
): Promise<Map<string, string[]>> {
  const rebuilt = new Map<string, string[]>();
  const changed = [...(await images.allBuilt())]
    .filter(([, { reads }]) => paths.some(reads))
    .map(([key]) => key);
  if (changed.length === 0) return rebuilt;
  for (const [task, parents] of await images.parentsOf(tasks)) {
    // A task that cannot be read may be built on any of them. Its export then says what is wrong.
    const built = parents && (await images.builtBehind(parents));
    const own = changed.filter((key) => built?.has(key) ?? true);
    if (own.length > 0) rebuilt.set(task, own.sort());
  }
  return rebuilt;
}
