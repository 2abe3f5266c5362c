import { chmodSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { describeWith, service } from "#test/needs";
import { adapter as humaneval } from "./index.js";
import { humanevalOptions } from "./options.js";

const signal = new AbortController().signal;
const problem = (task_id, changes = {}) => ({
  task_id,
  prompt: 'def double(n):\n    """Twice n."""\n',
  entry_point: "double",
  canonical_solution: "    return n + n\n",
  test: "def check(f):\n    assert f(21) == 42\n",
  ...changes,
});
const lines = (...records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
const TEXT = lines(problem("Own/1"), problem("Own/0"));
const IN_WHEEL = "human_eval/data/HumanEval.jsonl.gz";
const EMPTY_ZIP = "PK\x05\x06".padEnd(22, "\0");

async function open(source, options = {}, { env = process.env, home = tempFolder() } = {}) {
  const adapter = await humaneval.create({ env, home }, humanevalOptions.parse(options));
  return adapter.open(source, signal);
}
const openText = (text, options = {}) => open(join(tempFolder({ "p.jsonl": text }), "p.jsonl"), options);

describe("the source", () => {
  it.each([
    ["a packed file", "p.jsonl.gz", "p.jsonl.gz"],
    ["a checkout", "data/HumanEval.jsonl.gz", "."],
    ["site-packages", IN_WHEEL, "."],
    ["a virtual environment", `lib/python3.12/site-packages/${IN_WHEEL}`, "."],
  ])("gives the same tasks from %s", async (_, file, source) => {
    const benchmark = await open(join(tempFolder({ [file]: gzipSync(TEXT) }), source));
    expect(benchmark.instances).toEqual(["Own/1", "Own/0"]);
    expect(await benchmark.convert("Own/0")).toEqual(await (await openText(TEXT)).convert("Own/0"));
  });

  it.each([
    ["p.jsonl", "\n", "p.jsonl is empty"],
    ["p.jsonl", `${TEXT}\n{`, "p.jsonl:4 is not JSON"],
    ["p.jsonl", "[]", "p.jsonl:1 has another shape"],
    ["p.jsonl", TEXT + TEXT, 'p.jsonl:3 repeats the task_id "Own/1" of line 1'],
    ["p.jsonl.gz", gzipSync(TEXT).subarray(0, 40), "p.jsonl.gz: unexpected end"],
    ["p.whl", EMPTY_ZIP, `p.whl: it has no ${IN_WHEEL}`],
    ["folder/other", "", "folder has no data/HumanEval.jsonl.gz"],
  ])("is refused with the cause, case %#", async (file, content, cause) => {
    const source = join(tempFolder({ [file]: content }), file.split("/")[0]);
    await expect(open(source)).rejects.toMatchObject({
      owner: "usage",
      message: expect.stringContaining(cause),
    });
  });

  it("loses only the problem that is incomplete", async () => {
    const benchmark = await openText(lines(problem("bad", { test: null }), problem("good")));
    await expect(benchmark.convert("bad")).rejects.toThrow("p.jsonl:1 has no text for test");
    expect(await benchmark.convert("good")).toHaveProperty(["task.toml"]);
  });
});

describe("a task", () => {
  it("shows the solution to the oracle alone, and the tests to the verifier alone", async () => {
    const files = Object.entries(await (await openText(TEXT)).convert("Own/0"));
    const holding = (text) => files.filter(([, content]) => content.includes(text)).map(([path]) => path);
    expect(holding("n + n")).toEqual(["solution/completion.py"]);
    expect(holding("f(21)")).toEqual(["tests/problem.json"]);
  });

  it("starts from the image of the options", async () => {
    const files = await (await openText(TEXT, { image: "mine:1" })).convert("Own/0");
    expect(files["environment/Dockerfile"]).toMatch(/^FROM mine:1\n/);
  });

  it("does not pass other problems off as the release", async () => {
    const benchmark = await openText(TEXT);
    expect(benchmark.version).toMatch(/^sha256:/);
    expect((await benchmark.convert("Own/0"))["task.toml"]).not.toContain("copyright");
  });

  it("keeps a prompt with a fence inside its code block", async () => {
    const files = await (await openText(lines(problem("a", { prompt: "```\n" })))).convert("a");
    expect(files["instruction.md"]).toContain("````python\n```\n````\n");
  });
});

describe("upstream", () => {
  async function evaluate(python) {
    const { upstream } = await openText(TEXT, { python });
    return upstream.evaluate({ instance: "Own/0", path: tempFolder() }, tempFolder(), signal);
  }
  function script(body) {
    const path = join(tempFolder({ python: `#!/bin/sh\n${body}\n` }), "python");
    chmodSync(path, 0o755);
    return path;
  }

  it.each([
    [{ task_id: "Other/0", completion: "" }, 'samples.jsonl:1 answers "Other/0"'],
    [{ task_id: "Own/0" }, "samples.jsonl:1 has another shape"],
  ])("refuses the sample %j by its line", async (sample, cause) => {
    const { upstream } = await openText(TEXT, { python: "python3" });
    await expect(
      upstream.submissionsIn(tempFolder({ "samples.jsonl": lines(sample) }), tempFolder()),
    ).rejects.toThrow(cause);
  });

  it("tells an evaluator that cannot start from one that gives up", async () => {
    await expect(evaluate(undefined)).rejects.toMatchObject({ kind: "upstream-not-allowed" });
    await expect(evaluate(join(tempFolder(), "none"))).rejects.toMatchObject({ kind: "upstream-missing" });
    await expect(evaluate(script("echo No module; exit 1"))).rejects.toThrow(/pip install[^]*No module/);
    expect(await evaluate(script(": >samples.jsonl; echo Broke; exit 3"))).toEqual({
      aborted: "human-eval ended with 3.\nBroke",
    });
  });
});

describeWith([service("human-eval", "BENCHGATE_TEST_HUMAN_EVAL")], "the pinned download", () => {
  const installed = process.env.BENCHGATE_TEST_HUMAN_EVAL ?? "";
  const FILE = "human_eval-1.0.3-py3-none-any.whl";
  const wheel = () => readFileSync(join(installed, "wheels", FILE));
  function hostWith(content) {
    const index = tempFolder({
      [`human-eval/${FILE}`]: content,
      "human-eval/index.html": `<a href="${FILE}">${FILE}</a>`,
    });
    const env = {
      PATH: join(installed, "bin"),
      PIP_CONFIG_FILE: "/dev/null",
      PIP_INDEX_URL: `file://${index}`,
      PIP_DISABLE_PIP_VERSION_CHECK: "1",
    };
    return { index, env, home: tempFolder() };
  }

  it("comes from the user's index, once", async () => {
    const host = hostWith(wheel());
    expect(await open(null, {}, host)).toMatchObject({ version: "1.0.3", instances: { length: 164 } });
    rmSync(host.index, { recursive: true });
    expect((await open(null, {}, host)).version).toBe("1.0.3");
  });

  it("is refused if its bytes differ", async () => {
    const host = hostWith(Buffer.concat([wheel(), Buffer.of(0)]));
    await expect(open(null, {}, host)).rejects.toMatchObject({
      owner: "infrastructure",
      message: expect.stringMatching(/do not match the hashes/i),
    });
  });
});
