import { realpath } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { ifExists, tailOf, usageError } from "@benchgate/task";
import type { Git, Setting } from "./git.js";

/** A repository on this machine. We only ever read it. */
export interface Repository {
  kind: "repository";
  /** Its work tree's top, or its own folder if it is bare. Relative remotes start here. */
  label: string;
  /** Shared by all its work trees. */
  gitDir: string;
  bare: boolean;
  settings: readonly Setting[];
  git: Git;
}

/** Reading a partial clone would otherwise fetch into it. */
export const OFFLINE = { GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "none" };

/** The repository that `path` is in. */
export async function findRepository(git: Git, path: string): Promise<Repository> {
  const folder = await ifExists(realpath(path));
  if (folder === null) {
    const message = `The repository ${path} does not exist. Give --repo the path or URL of a git repository.`;
    throw usageError("repository-missing", message);
  }
  const query = ["--is-bare-repository", "--absolute-git-dir", "--git-common-dir", "--show-cdup"];
  const found = await git.with({ GIT_DIR: undefined }).attempt(["-C", folder, "rev-parse", ...query]);
  if (!found.ok) {
    const message = /not a git repository|Not a directory/.test(found.stderr)
      ? `${path} is not a git repository. Run in a clone, or give --repo the path or URL of one.`
      : `Git cannot open ${path}: ${tailOf(found.stderr)}`;
    throw usageError("not-a-repository", message);
  }
  const [bare, ownDir = "", commonDir = "", wayUp] = found.stdout.replace(/\n$/, "").split("\n");
  const gitDir = resolve(folder, commonDir);
  const inside = git.with({ GIT_DIR: ownDir, ...OFFLINE });
  return {
    kind: "repository",
    label: wayUp === undefined ? mainFolderOf(gitDir) : resolve(folder, wayUp),
    gitDir,
    bare: bare === "true",
    settings: await inside.settings(),
    git: inside,
  };
}

/** The repository that a remote's path names: `path` or `path.git`, never one around it. */
export async function repositoryAt(git: Git, path: string): Promise<Repository> {
  const folder = (await ifExists(realpath(path))) ?? (await ifExists(realpath(`${path}.git`))) ?? path;
  return findRepository(git.with({ GIT_CEILING_DIRECTORIES: dirname(folder) }), folder);
}

/** The first work tree, as opposed to a linked one, or the repository itself if it is bare. */
export function mainFolderOf(gitDir: string): string {
  return gitDir.endsWith("/.git") ? dirname(gitDir) : gitDir;
}

export function settingOf(settings: readonly Setting[], key: string): string | undefined {
  return settings.findLast(([name]) => name === key)?.[1];
}

export function lfsStoreOf(repository: Repository): string {
  return join(resolve(repository.gitDir, settingOf(repository.settings, "lfs.storage") ?? "lfs"), "objects");
}

/** `upstream`, then `origin`, then the others. */
export function remoteNamesOf(repository: Repository): string[] {
  const names = repository.settings.flatMap(([key]) => /^remote\.(.+)\.url$/.exec(key)?.[1] ?? []);
  return [...new Set([...["upstream", "origin"].filter((name) => names.includes(name)), ...names])];
}

/**
 * Files under a folder that differ between a work tree and the commit it has checked out. None if that
 * is not `sha`. Only times and sizes are compared: `git status` would run filters, which may write.
 */
export async function uncommittedUnder(
  { git, bare, label }: Repository,
  sha: string,
  folder: string,
): Promise<string[]> {
  const inTree = git.with({ GIT_WORK_TREE: label, GIT_LITERAL_PATHSPECS: "1" });
  const ask = async (...args: string[]): Promise<string> => (await inTree.ask(["-C", label, ...args])) ?? "";
  if (bare || (await ask("rev-parse", "HEAD")) !== sha) return [];
  const untracked = ["--others", "--exclude-standard", "--directory", "--no-empty-directory"];
  const lists = await Promise.all([
    ask("diff-index", "--name-only", "--ignore-submodules", "-z", sha, "--", folder),
    ask("ls-files", ...untracked, "-z", "--", folder),
  ]);
  return lists.flatMap((list) => list.split("\0")).filter((path) => path.trim() !== "");
}
