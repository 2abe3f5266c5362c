import { readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { user } from "#test/cli";
import { taskFiles, writeFiles } from "#test/files";
import { describeWith, namespaces } from "#test/needs";
import { SAVINGS } from "#test/savings";
import { tarball } from "../../libs/downloads/test/archives.js";

describeWith([namespaces], "ordinary input", () => {
  it("runs a job that was typed loosely and saved on Windows", async () => {
    const me = user();
    writeFiles(me.cwd, {
      ...taskFiles({}, "tasks/café"),
      "benchgate.yaml": SAVINGS.mark('concurrency: "2"\r\nnetwork: Task\r\n'),
      "job.yaml": SAVINGS.utf16le(
        'n_attempts: "1"\nagents: [{ name: Oracle }]\ndatasets: [{ path: tasks }]\n',
      ),
    });
    const { document } = await me.json("run", "-c", "job.yaml", "-e", "LOCAL");
    expect(document.trials).toMatchObject([{ task: "café", agent: "oracle", sandbox: "local", reward: 1 }]);
  });

  it("scores no submission that leads out of its folder", async () => {
    const me = user();
    writeFiles(me.cwd, {
      ...taskFiles({}, "task"),
      "a.tgz": await tarball([{ name: "../escaped", content: "a" }]),
    });
    const { code, stderr } = await me.run("score", "task", "--submission", "a.tgz", "-e", "local");
    expect([code, stderr]).toEqual([2, expect.stringContaining('"../escaped" leads outside the folder')]);
    expect(readdirSync(me.home)).not.toContain("escaped");
  });
});
