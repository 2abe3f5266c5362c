import type { OtherTask } from "@benchgate/registry";
import { looksLikeTask } from "@benchgate/task";
import { foldersAbove, isPlainPath, relativeTo, type Tree } from "./tree.js";

/** The outermost folders under `tasksDir` that look like tasks, so that a task's test data holds no second one. */
export function findTasks(tree: Tree, tasksDir: string): Set<string> {
  const tasks = new Set<string>();
  const others = new Set<string>();
  const isTask = (folder: string): boolean => {
    if (tasks.has(folder)) return true;
    if (others.has(folder) || relativeTo(tasksDir, folder) === null || !isPlainPath(folder)) return false;
    const found = looksLikeTask((name) => tree.has(`${folder}/${name}`));
    (found ? tasks : others).add(folder);
    return found;
  };
  for (const { path, type } of tree.under(tasksDir)) {
    const inTask = foldersAbove(path).some(isTask);
    // We cannot see into a submodule. It may be a task, and must not pass unseen.
    if (!inTask && type === "submodule" && isPlainPath(path)) tasks.add(path);
  }
  return tasks;
}

export function taskOf(tasks: ReadonlySet<string>, path: string): string | undefined {
  return [...foldersAbove(path), path].find((folder) => tasks.has(folder));
}

/** Each task's instruction, or those of all its steps. */
export async function readInstructions(tree: Tree, tasks: readonly string[]): Promise<OtherTask[]> {
  const filesOf = (task: string): string[] => {
    const ofSteps = tree
      .under(`${task}/steps`)
      .map(({ path }) => path)
      .filter((path) => /^\/steps\/[^/]+\/instruction\.md$/.test(path.slice(task.length)));
    return ofSteps.length > 0 ? ofSteps : [`${task}/instruction.md`];
  };
  const texts = await tree.readTexts(tasks.flatMap(filesOf));
  return tasks.map((path) => ({
    path,
    instruction: filesOf(path)
      .map((file) => texts.get(file) ?? "")
      .join("\n\n"),
  }));
}
