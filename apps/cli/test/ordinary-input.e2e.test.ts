import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { user } from "#test/cli";
import { taskFiles, writeFiles } from "#test/files";
import { describeWith, namespaces } from "#test/needs";

describeWith([namespaces], "ordinary input", () => {
  it("--env-file gives the variables after an indented comment and a line of spaces", async () => {
    const me = user();
    const task = {
      "task.toml": '[solution.env]\nA = "${FIRST}"\nB = "${SECOND}"\n',
      "solution/solve.sh": '#!/bin/sh\necho "$A$B" > /app/answer.txt\n',
    };
    writeFiles(me.cwd, { ...taskFiles(task, "t"), ".env": "X=1\n  # a comment\nFIRST=4\n   \nSECOND=2\n" });
    const { document } = await me.json("run", "-p", "t", "-e", "local", "--env-file", ".env");
    expect(document.trials[0].reward).toBe(1);
  });

  it("--env-file refuses a value in Latin-1", async () => {
    const me = user();
    writeFiles(me.cwd, { ".env": Buffer.from("CITY=Zürich\n", "latin1") });
    const { code, stderr } = await me.json("run", "-p", "t", "--env-file", ".env");
    expect([code, stderr]).toEqual([2, expect.stringContaining("CITY in .env is not UTF-8")]);
  });

  it.each(["work", "work.tgz"])("score names the folder that makes %s too deep", async (submission) => {
    const me = user();
    writeFiles(me.cwd, { ...taskFiles({}, "t"), "work/mine/answer.txt": "42\n" });
    execFileSync("tar", ["-czf", "work.tgz", "-C", "work", "mine"], { cwd: me.cwd });
    const { document } = await me.json("score", "t", "--submission", submission, "-e", "local");
    expect(document.trials[0]).toMatchObject({
      reward: 0,
      warnings: expect.arrayContaining([
        { kind: "submission-too-deep", message: expect.stringContaining("the folder mine/") },
      ]),
    });
  });
});
