import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { user } from "#test/cli";
import { taskFiles, writeFiles } from "#test/files";
import { describeWith, namespaces } from "#test/needs";
import { SAVINGS } from "#test/savings";
import { tarball } from "../../../libs/downloads/test/archives.js";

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

  it("takes an env file from Windows, and a size in a flag", async () => {
    const me = user();
    writeFiles(me.cwd, {
      ...taskFiles({ "task.toml": '[solution]\nenv = { A = "${A}" }\n' }, "t"),
      "t/solution/solve.sh": '#!/bin/sh\necho "$A" > /app/answer.txt\n',
      ".env": SAVINGS.utf16le("A=42\r\n"),
    });
    const flags = ["-e", "local", "--env-file", ".env", "--override-memory-mb", "1 GiB"];
    const { document } = await me.json("run", "-p", "t", ...flags);
    expect(document.trials).toMatchObject([{ reward: 1 }]);
    const { environment } = JSON.parse(readFileSync(join(document.jobDir, "config.json"), "utf8"));
    expect(environment.override_memory_mb).toBe(1024);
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
