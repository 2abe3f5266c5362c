import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "../git/git.js";
import { remoteNamesOf, type Repository } from "../git/repository.js";
import type { Tip } from "../mirror/fetch.js";

/** How a reflog entry starts if its command wrote the commit, as opposed to moving a ref to one that was there. */
const WROTE_COMMIT =
  /^(commit( \(\w+\))?:|revert:|am:|cherry-pick: (?!fast-forward$)|fast-import$|[^:]+ \((pick|reword|edit|squash|fixup|continue)\):|[^:]+: Merge made by )/;

/** Whether the commits that a gate tests are the user's own. */
export async function areOwnCommits(repository: Repository, head: Tip, baseSha: string): Promise<boolean> {
  const { git, bare, gitDir } = repository;
  if (bare || /^(refs\/)?pull\//.test(head.ref)) return false;
  if (remoteNamesOf(repository).length === 0 && !existsSync(join(gitDir, "FETCH_HEAD"))) return true;
  return wereWrittenHere(git, [head.sha], baseSha);
}

/**
 * Whether this clone wrote every commit that `heads` have and `base` lacks. A branch's name and a commit's author
 * can be anything, so this asks the reflogs, which no fetch can forge. In doubt it is false.
 */
export async function wereWrittenHere(
  git: Git,
  heads: readonly string[],
  base: string | null,
): Promise<boolean> {
  const range = ["--ignore-missing", ...heads, ...(base === null ? [] : [`^${base}`])];
  const log = ["log", "--no-show-signature"];
  const [commits, reflog] = await Promise.all([
    git.ask([...log, "--format=%H%x00%ae%x00%ce", ...range, "--"]),
    git.ask([...log, "--format=%H%x00%gs", "--walk-reflogs", "--all", "--"]),
  ]);
  if (commits === null || reflog === null) return false;
  const written = new Set(
    rowsOf(reflog).flatMap(([sha, subject = ""]) => (WROTE_COMMIT.test(subject) ? [sha] : [])),
  );
  // A commit that was rebased, picked or amended here is written here too, and keeps its author.
  return rowsOf(commits).every(([sha, author, committer]) => written.has(sha) && author === committer);
}

function rowsOf(output: string): string[][] {
  return output
    .split("\n")
    .filter(Boolean)
    .map((line) => line.split("\0"));
}
