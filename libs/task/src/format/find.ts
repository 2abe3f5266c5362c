import { existsSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { codeOf, usageError } from "../errors.js";
import { ifExists } from "../files/text.js";

/**
 * Any one part of a task makes a folder a task, so that one without `task.toml` fails lint and is not
 * overlooked. `has` is asked about files and folders, without a slash at the end.
 */
export function looksLikeTask(has: (relativePath: string) => boolean): boolean {
  if (["task.toml", "instruction.md", "tests/test.sh"].some((file) => has(file))) return true;
  // A folder of tasks may hold one that has such a name.
  return ["environment", "solution"].some((folder) => has(folder) && !has(`${folder}/task.toml`));
}

/** The folder itself if it is a task, else every task under it. Absolute and sorted. */
export async function findTasks(path: string): Promise<string[]> {
  const root = resolve(path);
  const stats = path === "" ? null : await ifExists(stat(root)).catch(unreadable(root));
  if (!stats)
    throw usageError("bad-path", `"${path}" does not exist. Give a task's folder, or a folder of tasks.`);
  if (!stats.isDirectory()) {
    throw usageError("path-not-folder", `${path} is a file. Give the task's folder, as in ${dirname(path)}.`);
  }
  const tasks = await tasksUnder(root);
  if (tasks.length > 0) return tasks.sort();
  throw usageError(
    "no-tasks",
    `There is no task in ${path}. A task is a folder with task.toml and instruction.md.`,
  );
}

function isTask(folder: string): boolean {
  return looksLikeTask((part) => existsSync(join(folder, part)));
}

async function tasksUnder(folder: string): Promise<string[]> {
  if (isTask(folder)) return [folder];
  const tasks: string[][] = [];
  for (const entry of await readdir(folder, { withFileTypes: true }).catch(unreadable(folder))) {
    if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
    const path = join(folder, entry.name);
    if (entry.isDirectory()) tasks.push(await tasksUnder(path));
    // People pick tasks with links. Other links are not entered, so no loop is.
    else if (entry.isSymbolicLink() && isTask(path)) tasks.push([path]);
  }
  return tasks.flat();
}

function unreadable(path: string): (error: unknown) => never {
  return (error) => {
    const message = `${path} cannot be read (${codeOf(error) ?? "no code"}). Check the path and its permissions.`;
    throw usageError("path-unreadable", message, error);
  };
}
