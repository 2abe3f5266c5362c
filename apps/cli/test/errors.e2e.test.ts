import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { user } from "#test/cli";
import { noAudit, taskFiles, tempFolder, writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, namespaces } from "#test/needs";

const stackFrame = /^\s+at .*:\d+/m;

/** A user with no engine, beside a task and a repository whose pull request 1 adds one. */
function setUp(files = {}) {
  const upstream = makeUpstream({ "README.md": "A benchmark.\n", ...noAudit });
  upstream.openPullRequest(1, taskFiles({}, "tasks/t"));
  const me = user({ DOCKER_HOST: "unix:///nonexistent/engine.sock" });
  writeFiles(me.cwd, { ...taskFiles({}, "task"), ...files });
  return {
    me,
    args: (line) => line.split(" ").map((word) => ({ REPO: upstream.path, EMPTY: "" })[word] ?? word),
  };
}

describe("a command that cannot do its work", () => {
  it.each([
    ["gate --repo nowhere --pr 1", 2, /nowhere/],
    ["gate --repo EMPTY --pr 1", 2, /--repo is empty/],
    ["gate --repo REPO --pr 99", 2, /99/],
    ["gate --repo REPO", 2, /--pr N or --head REF/],
    ["gate --repo REPO --pr 1 --config none.yaml", 2, /none\.yaml" does not exist/],
    ["gate --repo REPO --pr 1 -e dokcer", 2, /Did you mean docker/],
    ["gate --repo REPO --pr 1 -e docker", 3, /nonexistent\/engine\.sock/],
    ["run -p task -e docker", 3, /nonexistent\/engine\.sock/],
    ["run -p nowhere", 2, /nowhere/],
    ["run -p task -a orcale", 2, /Did you mean oracle/],
    ["run -p task -k 0", 2, /attempts must be/],
    ["run -p task -n many", 2, /whole number/],
    ["run -p task -a nop -a oracle", 2, /Give it once/],
    ["run -p task -m some-model", 2, /oracle calls no model/],
    ["check nowhere", 2, /nowhere/],
  ])("%s exits with %i and one message", async (line, code, message) => {
    const { me, args } = setUp();
    const [text, json] = await Promise.all([me.run(...args(line)), me.json(...args(line))]);
    expect([text.code, json.code]).toEqual([code, code]);
    expect((text.stdout + text.stderr).match(/error: /g)).toHaveLength(1);
    expect(text.stderr).toMatch(message);
    expect(text.stderr).not.toMatch(stackFrame);
    expect(json.document).toMatchObject({
      schemaVersion: 1,
      error: { message: expect.stringMatching(message) },
    });
  });

  it.each([
    ["run", { path: "task" }],
    ["score", { task: "task", submission: "task/solution" }],
    ["audit", { path: "task" }],
    ["gate", { head: "main" }],
  ])("%s names a BENCHGATE_HOME that is a file, with the fix", async (call, options) => {
    const benchgate = createBenchgate({
      cwd: tempFolder({ ...taskFiles({}, "task"), home: "" }),
      home: "home",
    });
    expect(
      await benchgate[call](options).then(
        ({ error }) => error,
        (error) => error,
      ),
    ).toMatchObject({
      kind: "bad-path",
      message: expect.stringMatching(/^Cannot write to .*home .*Set BENCHGATE_HOME/),
    });
  });

  it("refuses to check no path", async () => {
    await expect(createBenchgate({ home: tempFolder() }).check({ paths: [] })).rejects.toMatchObject({
      owner: "usage",
      message: expect.stringContaining("paths is empty"),
    });
  });

  it("stores the result of a gate that could not start", async () => {
    const { me, args } = setUp();
    const { document } = await me.json(...args("gate --repo REPO --pr 99"));
    expect(JSON.parse(readFileSync(join(document.runDir, "result.json"), "utf8"))).toMatchObject({
      pr: 99,
      verdict: "error",
      error: document.error,
    });
  });

  it("stops at start-up if a plugin repeats a name", async () => {
    const { me } = setUp({
      "twin.mjs":
        'export default { name: "twin", apiVersion: 1, agents: [{ name: "nop", description: "", create() {} }] };',
    });
    expect(await me.run("check", "task", "--plugin", "twin.mjs")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('both add the agent "nop"'),
    });
  });

  it("stops before any trial if a task reads a variable that is not set", async () => {
    const { me } = setUp({ "task/task.toml": '[verifier]\nenv = { KEY = "${JUDGE_KEY}" }\n' });
    expect(await me.run("run", "-p", "task")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("JUDGE_KEY"),
    });
  });
});

describeWith([namespaces], "a run that goes wrong", () => {
  it("quotes a malformed reward, and exits with 1", async () => {
    const { me } = setUp({ "task/tests/test.sh": "#!/bin/bash\necho 1abc > /logs/verifier/reward.txt\n" });
    const { code, stdout, stderr } = await me.run("run", "-p", "task", "-e", "local");
    expect([code, (stdout + stderr).match(/1abc/g)?.length]).toEqual([1, 1]);
    expect(stdout).toContain("oracle: no mean, 0 of 1 scored; 0 with the task's errors as 0");
    expect(stdout + stderr).not.toMatch(stackFrame);
  });

  it("stops if the engine that DOCKER_HOST names is dead, though local would work", async () => {
    const { code, stderr } = await setUp().me.run("run", "-p", "task");
    expect(code).toBe(3);
    expect(stderr).toMatch(/No container engine answers[^]*-e local/);
  });

  it("stores an error as the result of a gate that crashes", async () => {
    const run =
      'run: ({ signal }) => new Promise((_, reject) => { signal.onabort = reject; setTimeout(() => { throw new Error("boom"); }); })';
    const { me, args } = setUp({
      "crash.mjs": `export default { name: "p", apiVersion: 1, agents: [{ name: "crash", description: "", create: () => ({ version: "1", ${run} }) }] };`,
    });
    const { code, stderr, document } = await me.json(
      ...args("gate --repo REPO --pr 1 -e local --plugin crash.mjs --agents crash"),
    );
    expect([code, document.verdict]).toEqual([3, "error"]);
    expect(readFileSync(join(document.runDir, "result.json"), "utf8")).toContain("crashed: boom");
    expect(stderr).not.toMatch(stackFrame);
  });
});
