import type { Repository } from "../git/repository.js";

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
