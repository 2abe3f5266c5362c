import { createRequire } from "node:module";
import { expect, it, onTestFinished } from "vitest";
import { built } from "#test/cli";
import { noAudit, taskFiles, tempFolder } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, namespaces } from "#test/needs";
import { sshdNeeds, startSshd } from "#test/sshd";

describeWith([...sshdNeeds, namespaces], "a gate on a deploy server", () => {
  it("takes no commit for the user's own, names its configuration, and fails what is not tested", async () => {
    const server = await startSshd({ node: true });
    onTestFinished(() => server.stop());
    const clone = makeUpstream(noAudit).clone();
    clone.commit({ ...taskFiles({}, "tasks/t"), ...taskFiles({}, "elsewhere/t") }, "mine");
    // The built library, since that is what a client uploads.
    const benchgate = createRequire(import.meta.url)(built("index.js")).createBenchgate({
      home: tempFolder(),
    });

    const options = { repo: clone.path, head: "mine", sandbox: "local", agents: [], ssh: server.ssh };
    expect(await benchgate.gate(options)).toMatchObject({
      verdict: "fail",
      tasks: [{ verdict: "pass" }],
      findings: [{ rule: "task-outside" }],
      configuration: { source: "base", file: "benchgate.yaml" },
      notices: [expect.stringContaining("as a stranger's pull request")],
    });
  }, 300_000);
});
