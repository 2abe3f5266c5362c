import { expect, it } from "vitest";
import { user } from "#test/cli";
import { taskFiles, writeFiles } from "#test/files";
import { describeWith, namespaces } from "#test/needs";

it("tells a job file under --config to come with -c", async () => {
  const me = user();
  writeFiles(me.cwd, { ...taskFiles({}, "t"), "job.yaml": "datasets: [{ path: . }]\n" });
  const { code, stderr } = await me.run("run", "-p", "t", "--config", "job.yaml");
  expect([code, stderr]).toEqual([2, expect.stringContaining("looks like a job file. Give it with -c.")]);
});

describeWith([namespaces], "a folder of jobs", () => {
  it("has its job resumed by -p, quietly, and its jobs listed by view", async () => {
    const me = user();
    writeFiles(me.cwd, taskFiles({ "tests/test.sh": "#!/bin/sh\n" }, "t"));
    await me.run("run", "-p", "t", "-e", "local", "--job-name", "first");

    const resumed = await me.json("resume", "-p", "jobs/first", "--task-errors", "-q");
    const viewed = await me.run("view", "jobs");

    expect(resumed.document.trials).toHaveLength(1);
    expect(resumed.stderr).not.toContain("[1/1]");
    expect([viewed.code, viewed.stderr]).toEqual([
      2,
      expect.stringContaining("Give one of its folders: first."),
    ]);
  });
});
