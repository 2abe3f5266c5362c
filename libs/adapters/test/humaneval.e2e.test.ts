import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { tempFolder } from "#test/files";
import { describeWith, harbor, long, namespaces, service } from "#test/needs";
import { FAILING, FORGING, PASSING, SLOW } from "../src/humaneval/test/answers.js";

const humanEval = service("human-eval", "BENCHGATE_TEST_HUMAN_EVAL");
const needs = [namespaces, service("root folders", "BENCHGATE_TEST_ROOTS"), humanEval];
const installed = process.env.BENCHGATE_TEST_HUMAN_EVAL ?? "";
const source = join(installed, "wheels/human_eval-1.0.3-py3-none-any.whl");
const adapter = "humaneval";
const sandbox = "local";
const WHOLE_SET_MS = 600_000;
const PROBLEMS = long ? 164 : 12;

/** A user's folder, in which `python` runs upstream's evaluator with no network. */
function setUp(files = {}) {
  const images = { "python:3.11-slim": { root: join(process.env.BENCHGATE_TEST_ROOTS ?? "", "debian") } };
  const cwd = tempFolder({
    "benchgate.yaml": JSON.stringify({ images, concurrency: 3 }),
    python: `#!/bin/sh\nexec unshare --map-root-user --net "${installed}/bin/python" "$@"\n`,
    ...files,
  });
  const python = join(cwd, "python");
  chmodSync(python, 0o755);
  const benchgate = createBenchgate({ cwd });
  const convert = (request = {}) => benchgate.convert({ adapter, source, output: "tasks", ...request });
  const parity = (request) => benchgate.parity({ adapter, source, sandbox, options: { python }, ...request });
  return { cwd, benchgate, convert, parity };
}

function upstreamProblems() {
  const file = join(installed, "lib/python3.13/site-packages/human_eval/data/HumanEval.jsonl.gz");
  return gunzipSync(readFileSync(file))
    .toString()
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
const scored = (reward) => ({ status: "scored", reward, tests: { passed: reward, total: 1 } });

describeWith(needs, "HumanEval's tasks", () => {
  it.each([
    ["oracle", 1],
    ["nop", 0],
  ])(`give %s a reward of %d on ${PROBLEMS} problems`, { timeout: WHOLE_SET_MS }, async (agent, reward) => {
    const { benchgate, convert } = setUp();
    await convert({ limit: PROBLEMS });
    const { trials } = await benchgate.run({ path: "tasks", agent, sandbox });
    expect(trials).toMatchObject(Array(PROBLEMS).fill(scored(reward)));
  });

  it.each(Object.entries(FORGING))("give 0 to a wrong answer that %s", async (_, completion) => {
    const { benchgate, convert } = setUp({ "answer/completion.py": completion });
    await convert({ limit: 1 });
    const { trials } = await benchgate.score({ task: "tasks/HumanEval-0", submission: "answer", sandbox });
    expect(trials).toMatchObject([{ status: "scored", reward: 0 }]);
    expect(trials[0].tests?.passed ?? 0).toBe(0);
  });
});

describeWith(needs, "parity with human-eval", () => {
  it("agrees on a mixed set of answers, one for each problem", { timeout: WHOLE_SET_MS }, async () => {
    const kinds = (answers, passes) =>
      Object.entries(answers).map(([kind, answer]) => [kind, [answer, passes]]);
    const slow = Object.entries(SLOW);
    const quick = [...kinds(PASSING, true), ...kinds(FAILING, false)];
    // Even the sample has every kind of answer once.
    const problems = upstreamProblems().slice(0, long ? 164 : slow.length + quick.length);
    const samples = problems.map(({ task_id, canonical_solution, entry_point }, index) => {
      const [kind, [answer, passes]] = slow[index] ?? quick[index % quick.length];
      return { task_id, completion: answer(canonical_solution, entry_point), kind, reward: Number(passes) };
    });
    const { comparisons, ok } = await setUp({ "samples.jsonl": jsonLines(samples) }).parity({
      run: "samples.jsonl",
    });
    expect(comparisons).toHaveLength(problems.length);
    for (const [index, { task_id, kind, reward }] of samples.entries()) {
      const agreed = { instance: task_id, outcome: "agree", ours: { reward }, upstream: { reward } };
      expect.soft(comparisons[index], `${task_id}: ${kind}`).toMatchObject(agreed);
    }
    expect(ok).toBe(true);
  });

  it("compares each of several samples of one problem", async () => {
    const [{ task_id, canonical_solution }] = upstreamProblems();
    const samples = ["    return 7", canonical_solution].map((completion) => ({ task_id, completion }));
    const { comparisons } = await setUp({ "run/samples.jsonl": jsonLines(samples) }).parity({ run: "run" });
    expect(comparisons).toMatchObject([0, 1].map((reward) => ({ outcome: "agree", upstream: { reward } })));
  });

  it("compares one submission in an archive", async () => {
    const [{ task_id, canonical_solution }] = upstreamProblems();
    const { cwd, parity } = setUp({ "completion.py": canonical_solution });
    execFileSync("tar", ["-czf", "answer.tar.gz", "completion.py"], { cwd });
    const { comparisons } = await parity({ submission: "answer.tar.gz", instance: task_id });
    expect(comparisons).toMatchObject([{ outcome: "agree", upstream: { reward: 1 } }]);
  });

  it("sweeps with a stub that fails on both sides", async () => {
    const { comparisons } = await setUp().parity({ sweep: true, limit: 1 });
    expect(comparisons).toMatchObject([{ outcome: "agree", upstream: { reward: 0, total: 1 } }]);
  });

  it("runs nothing on this machine until an option names the Python", async () => {
    await expect(setUp().parity({ sweep: true, options: {} })).rejects.toMatchObject({
      kind: "upstream-not-allowed",
    });
  });
});

describeWith([humanEval, harbor], "HumanEval's task folders", () => {
  it("pass our checks and Harbor's loader", async () => {
    const { benchgate, convert } = setUp();
    const { tasks, version } = await convert();
    expect(version).toBe("1.0.3");
    const checked = await benchgate.check({ paths: ["tasks"] });
    expect(checked.tasks).toMatchObject(Array(164).fill({ ok: true }));

    const python = join(process.env.BENCHGATE_TEST_HARBOR!, "bin/python");
    const script = join(import.meta.dirname, "../../task/test/harbor_reading.py");
    const output = execFileSync(python, [script, ...tasks.map(({ path }) => path)], { maxBuffer: 1 << 24 });
    expect(JSON.parse(output.toString())).toMatchObject(
      upstreamProblems().map(({ task_id, prompt }) => ({
        instruction: expect.stringContaining(prompt.trim()),
        metadata: { humaneval: { instance: task_id, version, license: "MIT" } },
        agent: { network: { mode: "no-network" } },
        verifier: { network: { mode: "no-network" } },
      })),
    );
  });
});
