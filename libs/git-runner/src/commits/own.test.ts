import { describe, expect, it } from "vitest";
import { writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { open } from "../../test/change.js";

const isOwn = async (repository, head) => (await open(repository, { target: { head } })).ownCommits;

function commit(repository, file, ...flags) {
  writeFiles(repository.path, { [file]: "Text.\n" });
  repository.git("add", ".");
  repository.git("commit", "--quiet", "--message=Change", ...flags);
}

/** A clone, and pull request 1, whose author has taken the name and address of the clone's owner. */
function cloneWithPullRequest() {
  const upstream = makeUpstream();
  upstream.openPullRequest(1, { theirs: "Text.\n" });
  return { upstream, clone: upstream.clone() };
}

describe("whose commits a gate tests", () => {
  it("takes those written in the clone for the user's own, when amended, pushed, merged and rebased too", async () => {
    const { upstream, clone } = cloneWithPullRequest();
    clone.git("switch", "--quiet", "--create", "mine");
    commit(clone, "a");
    commit(clone, "b", "--amend");
    clone.git("push", "--quiet", "origin", "mine");
    const found = [await isOwn(clone, "mine")];
    for (const how of ["--no-rebase", "--rebase"]) {
      upstream.commit({ [`moved${how}`]: "Text.\n" });
      clone.git("pull", "--quiet", "--no-edit", how, "origin", "main");
      found.push(await isOwn(clone, "HEAD"));
    }
    expect(found).toEqual([true, true, true]);
  });

  it("does not, for a pull request under any local name, or under a commit of the user's", async () => {
    const { clone } = cloneWithPullRequest();
    clone.git("fetch", "--quiet", "origin", "pull/1/head:fetched");
    clone.git("switch", "--quiet", "--create", "merged");
    clone.git("merge", "--quiet", "fetched");
    clone.git("switch", "--quiet", "--create", "picked", "main");
    clone.git("cherry-pick", "--ff", "fetched");
    clone.git("switch", "--quiet", "--create", "extended", "FETCH_HEAD");
    commit(clone, "mine");
    const heads = [
      "fetched",
      "FETCH_HEAD",
      clone.git("rev-parse", "fetched"),
      "merged",
      "picked",
      "extended",
    ];
    expect(await Promise.all(heads.map((head) => isOwn(clone, head)))).toEqual(heads.map(() => false));
  });

  it("does not, for another author's commit that was rewritten here", async () => {
    const { clone } = cloneWithPullRequest();
    clone.git("switch", "--quiet", "--create", "applied");
    commit(clone, "a", "--author=Other <other@example.invalid>");
    expect(await isOwn(clone, "applied")).toBe(false);
  });

  it("does not, for --pr, a URL or a bare repository", async () => {
    const { upstream, clone } = cloneWithPullRequest();
    clone.commit({ a: "Text.\n" }, "mine");
    upstream.commit({ a: "Text.\n" }, "topic");
    expect([
      (await open(clone)).ownCommits,
      await isOwn(`file://${clone.path}`, "mine"),
      await isOwn(upstream, "topic"),
    ]).toEqual([false, false, false]);
  });

  it("takes a repository with no remote for the user's own, until it fetches", async () => {
    const { upstream } = cloneWithPullRequest();
    const alone = upstream.clone();
    alone.git("remote", "remove", "origin");
    const sha = alone.git("commit-tree", "-p", "main", "-m", "No reflog has this.", "main^{tree}");
    const before = await isOwn(alone, sha);
    alone.git("fetch", "--quiet", upstream.path, "pull/1/head:fetched");
    expect([before, await isOwn(alone, "fetched")]).toEqual([true, false]);
  });
});
