import { join } from "node:path";
import { expect, it } from "vitest";
import { tempFolder, writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { layout, open, task } from "../test/change.js";
import { createLocks, GitRunner } from "./index.js";

it("reads a commit's text file without its byte order mark", async () => {
  const { path: url } = makeUpstream({ "registry.json": "\ufeff[]" });
  const git = new GitRunner({ home: tempFolder(), env: process.env, locks: createLocks() });
  const { signal } = new AbortController();
  const checkout = await git.openCheckout({ url, ref: "HEAD", signal, onNotice: () => {} });
  expect(await checkout.readText("registry.json")).toBe("[]");
});

it("names the edited and the new files under the tasks folder that a branch has not committed", async () => {
  const clone = makeUpstream({ "README.md": "" }).clone();
  clone.git("switch", "--quiet", "--create", "mine");
  clone.commit(task("tasks/a"), "mine");
  writeFiles(join(clone.path, "tasks"), {
    "a/instruction.md": "Edited.\n",
    "b/task.toml": "",
    "../notes.md": "",
  });
  const [caveat] = await (await open(clone, { target: { head: "mine" } })).caveats(layout);
  expect(caveat).toMatch(/These look uncommitted: .*tasks\/a\/instruction\.md.*tasks\/b\//);
  expect(caveat).not.toContain("notes.md");
});
