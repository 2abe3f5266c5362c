import { posix } from "node:path";
import type { Finding } from "@benchgate/task";
import { taskOf } from "./find.js";
import { reachedBy } from "./links.js";
import { foldersAbove, IS_SUBMODULE, relativeTo, type Tree } from "./tree.js";

/** A task's settings, instruction, image, solution and tests, as Harbor, Terminal-Bench 1 or a typing slip names them. */
const TASK_PARTS = [
  /^tasks?\.(\w?to?ml?|ya?ml)\b/i,
  /^instructions?\.\w+$/i,
  /^(environment|dockerfile|docker-compose\.ya?ml)$/i,
  /^(solutions?(\.\w+)?|solve\.sh)$/i,
  /^(tests?|(run[-_])?tests?\.sh)$/i,
];
const NAMES_A_TASK = /(^|\/)(task\.toml|task\.yaml|instruction\.md)$/;
/** A task in one of these is its outer task's data. */
const DATA_OF_TASK = /^(environment|solution|steps|tests)(\/|$)/;

/** A change to something that holds a task, which no stage will test. */
export interface Untested {
  /** The folder, link or submodule. */
  path: string;
  finding: Finding;
}

interface Search {
  /** The head. */
  tree: Tree;
  tasksDir: string;
  /** The tasks that a gate can test. */
  tasks: ReadonlySet<string>;
  changed: readonly string[];
}

export async function findUntested(search: Search): Promise<Untested[]> {
  const { tree, tasksDir, changed } = search;
  const submodules = foldersAbove(tasksDir)
    .filter((path) => tree.get(path)?.type === "submodule" && changed.includes(path))
    .map((path) => untested("submodule", path, path, IS_SUBMODULE));
  return [...submodules, ...(await linksToTasks(search)), ...unfoundTasks(search), ...nestedTasks(search)];
}

async function linksToTasks({ tree, tasksDir, tasks, changed }: Search): Promise<Untested[]> {
  const above = foldersAbove(tasksDir).flatMap((path) => tree.get(path) ?? []);
  const found: Untested[] = [];
  for (const { path, type } of [...above, ...tree.under(tasksDir)]) {
    if (type !== "link" || taskOf(tasks, path) !== undefined) continue;
    const resolved = await tree.resolve(path);
    const reached = reachedBy(resolved, changed).filter((each) => taskOf(tasks, each) === undefined);
    if (reached.length === 0 || !mayHoldTask(tree, resolved.path)) continue;
    const problem = "is a link, which a gate does not follow. Put the folder in its place.";
    found.push(untested("task-link", path, path, problem));
  }
  return found;
}

/** A target that the commit does not show, such as one outside it or in a submodule, may hold a task. */
function mayHoldTask(tree: Tree, target: string | null): boolean {
  if (target === null || !tree.has(target)) return true;
  return tree.under(target).some(({ path, type }) => type === "submodule" || NAMES_A_TASK.test(path));
}

function unfoundTasks({ tree, tasksDir, tasks, changed }: Search): Untested[] {
  const groups = new Set([...tasks].flatMap((task) => [".", ...foldersAbove(task)]));
  const byFolder = new Map<string, Untested | null>();
  const isUnfound = (folder: string): boolean => {
    if (!byFolder.has(folder))
      byFolder.set(folder, groups.has(folder) ? null : unfoundTask(tree, folder, tasksDir));
    return byFolder.get(folder) !== null;
  };
  // The outermost folder is the task, as in `findTasks`.
  for (const path of changed)
    if (taskOf(tasks, path) === undefined) [".", ...foldersAbove(path)].some(isUnfound);
  return [...byFolder.values()].filter((each) => each !== null);
}

function unfoundTask(tree: Tree, folder: string, tasksDir: string): Untested | null {
  const names = [
    ...new Set(tree.under(folder).flatMap(({ path }) => relativeTo(folder, path)?.split("/")[0] ?? [])),
  ];
  const parts = TASK_PARTS.flatMap((part) => names.find((name) => part.test(name)) ?? []);
  const inside = folder !== "." && relativeTo(tasksDir, folder) !== null;
  // Other code has tests and a Dockerfile too, so outside the tasks folder it takes more.
  const isTask = inside
    ? parts.length >= 2 || parts.some((name) => /^tasks?\.(?!ya?ml)/i.test(name))
    : names.includes("task.toml") || (parts.length >= 3 && names.some((name) => NAMES_A_TASK.test(name)));
  if (!isTask) return null;

  const file = posix.join(folder, parts[0] ?? "");
  if (names.includes("task.yaml") && !names.includes("task.toml")) {
    const problem = "has the layout of Terminal-Bench 1, which a gate cannot run.";
    return untested("task-layout", folder, file, `${problem} Convert it with harbor task migrate.`);
  }
  if (inside) {
    const fix = "Give it task.toml, instruction.md, environment/, solution/ and tests/, spelt like that.";
    const problem = `holds ${parts.join(", ")}, and is not read as a task.`;
    return untested("task-layout", folder, file, `${problem} ${fix}`);
  }
  const fix = `Move it to a folder under ${tasksDir}, or set tasksDir.`;
  return untested("task-outside", folder, file, `is a task that is not under tasksDir. ${fix}`);
}

function nestedTasks({ tree, tasks, changed }: Search): Untested[] {
  const folders = changed.flatMap((path) => {
    const outer = taskOf(tasks, path);
    if (outer === undefined || DATA_OF_TASK.test(relativeTo(outer, path) ?? "")) return [];
    const isNested = (folder: string): boolean =>
      relativeTo(outer, folder) !== null && tree.has(`${folder}/task.toml`);
    return foldersAbove(path).find(isNested) ?? [];
  });
  const problem = "is a task inside another task. Move it beside that one.";
  return [...new Set(folders)].map((folder) =>
    untested("task-nested", folder, `${folder}/task.toml`, problem),
  );
}

function untested(rule: string, path: string, file: string, problem: string): Untested {
  const subject = path === "." ? "The repository's root" : path;
  const message = `Not tested: ${subject} ${problem} If it is no task of this benchmark, list it under ignorePaths in benchgate.yaml, on the base branch.`;
  return { path, finding: { rule, severity: "error", message, file } };
}
