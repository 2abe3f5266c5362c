import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { openWorkTree, type WorkTree } from "@benchgate/git-runner";
import type { Services } from "@benchgate/registry";
import { copyRootOf, type CallControl } from "@benchgate/runner";
import { messageOf } from "@benchgate/task";
import { forkOfEvent } from "./fork.js";

/** A folder whose files may be other people's. */
export interface Origin {
  root: string;
  /** Null where there is no default branch to compare with. `problem` then says why. */
  tree: WorkTree | null;
  problem?: string;
}

/** Where a folder's files come from. Null if they are the user's own: outside git, or in a repository with no remote. */
export async function originOf(
  folder: string,
  services: Services,
  signal: AbortSignal,
): Promise<Origin | null> {
  const real = realOf(folder);
  const copy = copyRootOf(real);
  if (copy !== null) return { root: copy, tree: null, problem: "It came with tasks from git." };
  const root = gitRootAbove(real);
  if (root === null) return null;
  try {
    const tree = await openWorkTree(services, { root, fork: await forkOfEvent(services.env), signal });
    return tree && { root: tree.root, tree };
  } catch (error) {
    signal.throwIfAborted();
    return { root, tree: null, problem: messageOf(error) };
  }
}

/**
 * Marks the tasks that are other people's: copies from git, and all that lie in a checkout with someone else's
 * commits, since those can change a task through its base image too. `trust` takes a checkout as the user's own.
 */
export async function markForeign<Task extends { dir: string; foreign?: boolean }>(
  tasks: readonly Task[],
  trust: boolean | undefined,
  services: Services,
  control: CallControl,
): Promise<(Task & { foreign?: boolean })[]> {
  const checkouts = new Map<string, boolean>();
  const isForeign = async (dir: string): Promise<boolean> => {
    if (copyRootOf(dir) !== null) return true;
    const root = trust ? null : gitRootAbove(dir);
    if (root === null) return false;
    if (!checkouts.has(root)) checkouts.set(root, await hasOthersCommits(root, services, control));
    return checkouts.get(root) === true;
  };
  const marked: Task[] = [];
  for (const task of tasks)
    marked.push(task.foreign || (await isForeign(realOf(task.dir))) ? { ...task, foreign: true } : task);
  return marked;
}

async function hasOthersCommits(root: string, services: Services, control: CallControl): Promise<boolean> {
  const origin = await originOf(root, services, control.signal);
  if (!origin || (await origin.tree?.isOwn())) return false;
  const why = origin.tree
    ? `It has commits that were not made in this clone, and are not on the default branch of ${origin.tree.remote}.`
    : origin.problem;
  const message = `The tasks in ${origin.root} run as other people's. ${why} If they are yours, add --trust.`;
  control.onEvent({ type: "notice", message });
  return true;
}

/** Git's own search would stop at committed files that look like a bare repository. No commit can hold a `.git`. */
function gitRootAbove(folder: string): string | null {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? null : gitRootAbove(dirname(folder));
}

/** A path that leads nowhere stays as it is. */
export function realOf(path: string): string {
  return existsSync(path) ? realpathSync(path) : path;
}
