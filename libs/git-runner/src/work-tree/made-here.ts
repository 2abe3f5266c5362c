import type { Git } from "../git/git.js";

/** The reflog's words for a commit that this clone wrote. */
const WRITTEN = /^(commit|fast-import|revert|(merge|pull)[^:]*: Merge made by)/;
/** The same for a commit that it wrote from another, which may be someone else's. */
const REWRITTEN =
  /^(commit \((amend|cherry-pick)\)|cherry-pick|[^:]*\((pick|reword|edit|squash|fixup|continue)\)):/;

/**
 * Whether every commit of HEAD that `tip` lacks was made in this clone. The reflog tells, since anyone can put any
 * name on a commit.
 */
export async function isMadeHere(git: Git, tip: string | null): Promise<boolean> {
  const range = ["--ignore-missing", "HEAD", ...(tip === null ? [] : [`^${tip}`]), "--"];
  const commits = await git.lines(["rev-list", ...range]);
  if (commits.length === 0) return true;
  const format = "--format=%H%x00%ae%x00%ce%x00%gs";
  const reflog = await git.lines([
    "log",
    "--walk-reflogs",
    "--no-show-signature",
    format,
    "HEAD",
    "--branches",
    "--",
  ]);
  const made = new Set<string>();
  for (const line of reflog) {
    const [sha = "", author, committer, action = ""] = line.split("\0");
    if (REWRITTEN.test(action) ? author === committer : WRITTEN.test(action)) made.add(sha);
  }
  return commits.every((sha) => made.has(sha));
}
