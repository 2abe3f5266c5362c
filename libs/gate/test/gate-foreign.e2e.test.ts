import { expect, it, vi } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { noAudit, taskFiles, tempFolder } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, namespaces } from "#test/needs";

// A machine with no engine, whatever this one has.
vi.mock("../../sandbox/src/docker/engine/endpoints.js", async (original) => ({
  ...(await original()),
  candidatesFor: async () => [],
}));

describeWith([namespaces], "a gate with no engine", () => {
  it("uses the local sandbox for the user's own commits, and never for a pull request under any name", async () => {
    const upstream = makeUpstream(noAudit);
    upstream.openPullRequest(1, taskFiles({}, "tasks/theirs"));
    const clone = upstream.clone();
    clone.git("fetch", "--quiet", "origin", "pull/1/head:fetched");
    clone.commit(taskFiles({}, "tasks/own"), "mine");
    const env = { PATH: process.env.PATH, HOME: tempFolder() };
    const benchgate = createBenchgate({ cwd: clone.path, home: tempFolder(), env });
    const gate = (target) => benchgate.gate({ agents: [], ...target });

    expect(await gate({ head: "mine" })).toMatchObject({
      verdict: "pass",
      tasks: [{ trials: [{ sandbox: "local" }, { sandbox: "local" }] }],
    });
    for (const target of [{ head: "fetched" }, { pr: 1 }, { repo: `file://${clone.path}`, head: "mine" }]) {
      expect(await gate(target)).toMatchObject({
        error: { kind: "no-sandbox", message: expect.stringContaining("-e local") },
        tasks: [{ verdict: "error", trials: [] }],
      });
    }
  });
});
