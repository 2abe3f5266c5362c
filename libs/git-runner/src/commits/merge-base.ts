import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { type BenchgateError, ifExists, isBenchgateError, usageError } from "@benchgate/task";
import { gitFailed } from "../git/git.js";
import type { Remote } from "../git/remote.js";
import { fetchCommits } from "../mirror/fetch.js";
import type { Objects } from "../mirror/objects.js";

type Pair = readonly [head: string, base: string];

export async function findMergeBase(objects: Objects, holder: Remote, pair: Pair): Promise<string> {
  const args = ["merge-base", ...pair];
  const file = holder.kind === "repository" ? join(holder.gitDir, "shallow") : undefined;
  const cuts = file === undefined ? null : await ifExists(readFile(file, "utf8"));
  // This git sees history as the holder does, which may be shallow.
  const git = cuts === null ? objects.git : objects.git.with({ GIT_SHALLOW_FILE: file });
  const cutsIn = async (...range: string[]): Promise<string[]> =>
    (await git.lines(["rev-list", "--max-parents=0", ...range])).filter((sha) => cuts?.includes(sha));
  // Where the two histories meet before either is cut off, the rest of them does not matter.
  const cutOff = cuts !== null && (await cutsIn(pair.join("..."))).length > 0;
  const failure = cutOff ? await fetchHistory(objects, await cutsIn(...pair)) : undefined;

  const { ok, stdout, stderr } = await (cutOff ? objects.git : git).attempt(args);
  const incomplete = /could not (read|parse)/i.test(stderr);
  if (ok && !incomplete) return stdout.trim();
  if (cutOff && incomplete) {
    const message = `${holder.label} is too shallow to show where the head left the base. Run git fetch --unshallow in it.`;
    throw failure ?? usageError("repository-shallow", message);
  }
  if (stderr !== "") throw gitFailed(args, stderr);
  throw usageError(
    "histories-unrelated",
    `The head (${pair[0].slice(0, 12)}) and the base (${pair[1].slice(0, 12)}) have no commit in common. ` +
      "Name the branch that the change was made from with --base.",
  );
}

/** Deepens our mirror, not the clone. Gives the failure, if no server had one of the commits. */
async function fetchHistory(objects: Objects, cuts: readonly string[]): Promise<BenchgateError | undefined> {
  let unmet: BenchgateError | undefined;
  for (const sha of cuts) {
    let failure: BenchgateError | undefined;
    for (const server of objects.servers) {
      try {
        await fetchCommits(objects.mirror, server, [{ ref: sha, sha }]);
        failure = undefined;
        break;
      } catch (error) {
        if (!isBenchgateError(error)) throw error;
        failure ??= error;
      }
    }
    unmet ??= failure;
  }
  return unmet;
}
