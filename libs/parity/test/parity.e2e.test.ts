import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { createBenchgate, defineAdapter, definePlugin } from "@benchgate/platform";
import { user } from "#test/cli";
import { OWN_IMAGE, taskFiles, tempFolder, writeFiles } from "#test/files";
import { describeWith, namespaces } from "#test/needs";

/** A benchmark whose every instance wants the answer 42, with an upstream that tests can steer. */
function setUp({ instances = ["a/1", "b/2"], files = {}, ...upstream } = {}) {
  const verdict = (passed) => ({
    reward: Number(passed),
    tests: [{ name: "answer", status: passed ? "passed" : "failure" }],
  });
  const evaluate = vi.fn(async ({ path }) =>
    verdict(readFileSync(join(path, "answer.txt"), "utf8") === "42"),
  );
  const benchmark = {
    version: "1.0",
    instances,
    async convert(id) {
      if (id === "bad") throw new Error("no such data");
      return taskFiles({ "instruction.md": `Solve ${id}, in /app/answer.txt.\n`, ...files });
    },
    upstream: {
      submissionsIn: async (run) => instances.map((instance) => ({ instance, path: run })),
      writeStub: async (dir) => void writeFiles(dir, { "answer.txt": "0" }),
      evaluate,
      ours: async (_instance, trial) => verdict(trial.reward === 1),
      ...upstream,
    },
  };
  const adapters = [
    defineAdapter({ name: "toy", description: "", create: () => ({ open: async () => benchmark }) }),
  ];
  const cwd = tempFolder({ "right/answer.txt": "42", "benchgate.yaml": OWN_IMAGE });
  const benchgate = createBenchgate({
    cwd,
    plugins: [definePlugin({ name: "test", apiVersion: 1, adapters })],
  });
  const convert = async (options = {}) =>
    (await benchgate.convert({ adapter: "toy", output: "out", ...options })).tasks;
  const parity = (options) => benchgate.parity({ adapter: "toy", sandbox: "local", ...options });
  return { cwd, benchgate, benchmark, evaluate, convert, parity };
}

const statuses = (tasks) => tasks.map(({ status }) => status);

describe("convert", () => {
  it("writes tasks that pass check, with their source, and skips them when unchanged", async () => {
    const { cwd, convert, benchgate, benchmark } = setUp();
    expect(statuses(await convert())).toEqual(["written", "written"]);
    expect((await benchgate.check({ paths: ["out"] })).tasks).toMatchObject([
      { name: "a-1", findings: [] },
      { ok: true },
    ]);
    expect(JSON.parse(readFileSync(join(cwd, "out/a-1/source.json"), "utf8"))).toMatchObject({
      adapter: "toy",
      version: "1.0",
      instance: "a/1",
    });
    const written = statSync(join(cwd, "out/a-1/task.toml")).ino;
    expect([statuses(await convert()), statSync(join(cwd, "out/a-1/task.toml")).ino]).toEqual([
      ["unchanged", "unchanged"],
      written,
    ]);
    benchmark.version = "1.1";
    expect([statuses(await convert()), readdirSync(join(cwd, "out"))]).toEqual([
      ["written", "written"],
      ["a-1", "b-2"],
    ]);
  });

  it("reports a bad instance and writes the rest", async () => {
    const { cwd, convert } = setUp({ instances: ["bad", "good"] });
    expect(await convert()).toMatchObject([
      { error: { owner: "task", message: expect.stringContaining("no such data") } },
      { status: "written" },
    ]);
    expect(readdirSync(join(cwd, "out"))).toEqual(["good"]);
  });

  it("gives ids that look alike different names, whatever the filter", async () => {
    const { convert } = setUp({ instances: ["a/b", "a b", "A-B", "../..", "é", "plain"] });
    const names = (await convert({ list: true })).map(({ name }) => name);
    expect(new Set(names.map((name) => name.toLowerCase())).size).toBe(6);
    expect(names.filter((name) => !/^\w[\w.-]*$/.test(name))).toEqual([]);
    expect(await convert({ include: ["a/*"] })).toMatchObject([{ name: names[0] }]);
  });

  it("filters, then limits, and refuses a glob that matches nothing", async () => {
    const { convert } = setUp({ instances: ["x1", "x2", "x3", "y"] });
    expect(await convert({ list: true, include: ["x*"], exclude: ["x1"], limit: 1 })).toMatchObject([
      { instance: "x2" },
    ]);
    await expect(convert({ include: ["z*"] })).rejects.toThrow('No name matches "z*"');
  });

  it("never loses an edit unless forced", async () => {
    const { cwd, convert } = setUp();
    await convert();
    writeFiles(cwd, { "out/a-1/notes.md": "Mine." });
    expect([(await convert())[0].error.kind, existsSync(join(cwd, "out/a-1/notes.md"))]).toEqual([
      "task-edited",
      true,
    ]);
    expect(statuses(await convert({ force: true }))).toEqual(["written", "unchanged"]);
  });

  it("lets no adapter write outside a task", async () => {
    const { cwd, convert } = setUp({ files: { "../escape": "" } });
    expect([statuses(await convert()), readdirSync(join(cwd, "out"))]).toEqual([["error", "error"], []]);
  });
});

describeWith([namespaces], "score", () => {
  it("takes a folder, a tar or a tar.gz, and refuses any other file", async () => {
    const me = user();
    writeFiles(me.cwd, { ...taskFiles({}, "task"), "right/answer.txt": "42" });
    for (const name of ["a.tar", "a.tar.gz"])
      execFileSync("tar", ["-caf", `../${name}`, "."], { cwd: join(me.cwd, "right") });
    const score = (submission) => me.json("score", "task", "--submission", submission, "-e", "local");
    for (const submission of ["right", "a.tar", "a.tar.gz"]) {
      expect(await score(submission)).toMatchObject({ code: 0, document: { trials: [{ reward: 1 }] } });
    }
    expect(await score("right/answer.txt")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("no tar, tar.gz or zip"),
    });
  });
});

describeWith([namespaces], "a job file", () => {
  const job =
    "n_attempts: 2\nenvironment: { type: docker }\nagents: [{ name: oracle }, { name: nop }]\ndatasets:\n  - adapter: toy\n    n_tasks: 1\n";

  it("converts an adapter's tasks on first use, and takes overrides", async () => {
    const { cwd, benchgate } = setUp();
    writeFiles(cwd, { "job.yaml": job });
    const { trials } = await benchgate.run({
      job: "job.yaml",
      overrides: ["environment=local", "n_attempts=1", "datasets.0.task_names=[b*]"],
    });
    expect(trials.map(({ task, agent, sandbox, reward }) => [task, agent, sandbox, reward].join())).toEqual([
      "b-2,oracle,local,1",
      "b-2,nop,local,0",
    ]);
  });

  it("refuses a key that it does not honour, by name and line", async () => {
    const { cwd, benchgate } = setUp();
    writeFiles(cwd, { "job.yaml": `${job}    colour: true\n` });
    await expect(benchgate.run({ job: "job.yaml" })).rejects.toThrow(
      "job.yaml:7: datasets.0.colour: unknown key",
    );
  });
});

describeWith([namespaces], "parity", () => {
  const outcomes = ({ comparisons }) => comparisons.map(({ outcome }) => outcome);

  it("agrees on a submission, a run and a sweep, and writes its record", async () => {
    const { parity } = setUp();
    expect(await parity({ submission: "right", instance: "a/1" })).toMatchObject({
      ok: true,
      comparisons: [{ ours: { passed: 1 }, upstream: { passed: 1 } }],
    });
    expect(outcomes(await parity({ run: "right" }))).toEqual(["agree", "agree"]);
    const sweep = await parity({ sweep: true });
    expect([sweep.ok, sweep.comparisons[1].ours]).toEqual([true, { reward: 0, passed: 0, total: 1 }]);
    expect(JSON.parse(readFileSync(sweep.record, "utf8"))).toEqual(sweep);
  });

  it("names the tests that differ, though the totals are equal", async () => {
    const tests = (...pairs) => ({ reward: 0.5, tests: pairs.map(([name, status]) => ({ name, status })) });
    const { parity } = setUp({
      ours: async () => tests(["a", "passed"], ["b", "failure"]),
      evaluate: async () => tests(["a", "failure"], ["b", "passed"]),
    });
    const { ok, comparisons } = await parity({ sweep: true, limit: 1 });
    expect([ok, comparisons[0].outcome, comparisons[0].differences.map(({ test }) => test)]).toEqual([
      false,
      "differ",
      ["a", "b"],
    ]);
  });

  it("takes two empty results for an error, and counts upstream's aborts apart", async () => {
    const empty = async () => ({ reward: 0, tests: [] });
    const { parity } = setUp({
      ours: empty,
      evaluate: async ({ instance }) => (instance === "a/1" ? empty() : { aborted: "bad XML" }),
    });
    const result = await parity({ sweep: true });
    expect([result.ok, ...outcomes(result)]).toEqual([false, "error", "upstream-aborted"]);
  });

  it("holds one instance's image at a time, and resumes a sweep without repeating one", async () => {
    const held = [];
    const prepare = async (instance) => (
      held.push(`+${instance}`),
      async () => void held.push(`-${instance}`)
    );
    const { parity, evaluate } = setUp({ prepare });
    const controller = new AbortController();
    const first = await parity({
      sweep: true,
      signal: controller.signal,
      onEvent: ({ type }) => type === "compared" && controller.abort(),
    });
    expect([first.ok, first.total, outcomes(first)]).toEqual([false, 2, ["agree"]]);
    expect([(await parity({ sweep: true })).ok, evaluate.mock.calls.length, held]).toEqual([
      true,
      2,
      ["+a/1", "-a/1", "+b/2", "-b/2"],
    ]);
  });
});
