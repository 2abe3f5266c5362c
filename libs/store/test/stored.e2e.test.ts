// test/fixtures/format-1 is what release 0.1.0 stored. It is never edited: every later release has to open it.
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { expect, it, onTestFinished } from "vitest";
import { startScriptedModel } from "@benchgate/testing";
import { built, projectRoot, user } from "#test/cli";
import { noAudit, taskFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, namespaces } from "#test/needs";

const FIXTURE = join(projectRoot, "test/fixtures/format-1");
const STORED_AT = "/srv/example/benchmark";
const JOB = "jobs/nightly";

const read = (...path) => readFileSync(join(...path), "utf8");
const gateResult = JSON.parse(read(FIXTURE, "gate/result.json"));
const [CACHE_KEY] = readdirSync(join(FIXTURE, "home/results"));

/** A user whose folder holds the stored benchmark and gate, and whose home holds the stored cache. */
function owner() {
  const me = user();
  cpSync(join(FIXTURE, "benchmark"), me.cwd, { recursive: true });
  cpSync(join(FIXTURE, "gate"), join(me.cwd, "gate"), { recursive: true });
  cpSync(join(FIXTURE, "home"), me.home, { recursive: true });
  // A job names its tasks by their absolute paths.
  const manifest = join(me.cwd, JOB, "benchgate.json");
  writeFileSync(manifest, read(manifest).replaceAll(STORED_AT, me.cwd));
  return me;
}

function resultFiles(root) {
  const files = readdirSync(join(root, JOB), { recursive: true }).filter((path) =>
    /__\w+\/result/.test(path),
  );
  return Object.fromEntries(files.map((path) => [path, read(root, JOB, path)]));
}

async function viewed(me, folder) {
  const { code, document } = await me.json("view", folder, "--csv", "trials.csv");
  expect(code).toBe(0);
  const [header, ...rows] = read(me.cwd, "trials.csv").trim().split("\r\n");
  const columns = ["task", "agent", "status", "reward"].map((name) => header.split(",").indexOf(name));
  const trials = rows.map((row) => columns.map((at) => row.split(",")[at]).join(" ")).sort();
  return { document, trials, page: read(document.report) };
}

it("shows the stored job, and says that it is unfinished", async () => {
  const { document, trials } = await viewed(owner(), JOB);

  expect(document).toMatchObject({ kind: "job", notices: [expect.stringContaining("5 of 6")] });
  expect(trials).toEqual([
    "tasks/answer oracle scored 1",
    "tasks/answer oracle scored 1",
    "tasks/no-reward oracle error ",
    "tasks/no-reward oracle error ",
    "tasks/two-steps oracle scored 0.5",
  ]);
});

it("shows the stored gate, with its findings and its model's reply", async () => {
  const { document, trials, page } = await viewed(owner(), "gate");

  expect(document).toMatchObject({ kind: "gate", notices: [] });
  expect(trials).toEqual([
    "tasks/answer finance-zero scored 0",
    "tasks/answer nop scored 0",
    "tasks/answer oracle scored 1",
    "tasks/no-reward nop error ",
    "tasks/no-reward oracle error ",
  ]);
  for (const text of ["probe-reward-rewriter", "oracle-error", "write(", gateResult.headSha.slice(0, 7)])
    expect(page).toContain(text);
});

it("takes the stored gate's result in the library and in the published schema", async () => {
  const { gateToMarkdown } = await import(built("index.js"));
  const ajv = addFormats(new Ajv2020({ strict: false }));

  ajv.validate(JSON.parse(read(projectRoot, "schemas/gate.schema.json")), gateResult);

  expect(ajv.errors).toBeNull();
  expect(gateToMarkdown(gateResult)).toMatch(/answer[^]*\$0\.0015/);
});

it("lists the stored cache entry for pruning", async () => {
  const { document } = await owner().json("prune", "--older-than", "0", "--dry-run");

  expect(document.removed).toMatchObject([
    { kind: "cached result", name: CACHE_KEY, bytes: expect.toSatisfy((bytes) => bytes > 0) },
  ]);
});

describeWith([namespaces], "the stored cache entry", () => {
  // A key covers the build, and an entry now names its run. So no gate takes this one as it stands.
  it("gives a gate its trial and its logs, once it stands in a new entry", async () => {
    const model = await startScriptedModel({
      script: () => ({ text: '```python\nopen("/app/answer.txt", "w").write("42")\n```' }),
    });
    onTestFinished(() => model.close());
    const me = user(model.env);
    const upstream = makeUpstream(noAudit);
    upstream.openPullRequest(1, taskFiles({}, "tasks/answer"));
    const baseline = async () => {
      const options = ["--repo", upstream.path, "--pr", "1", "-e", "local", "--agents", "finance-zero"];
      const { document } = await me.json("gate", ...options);
      const trial = document.tasks[0].trials.find(({ agent }) => agent === "finance-zero");
      return { ...trial, logs: join(document.runDir, "job", trial.name) };
    };
    expect(await baseline()).toMatchObject({ reward: 1, cached: false });

    const stored = join(FIXTURE, "home/results", CACHE_KEY);
    const { result } = JSON.parse(read(stored, "result.json"));
    const entry = readdirSync(join(me.home, "results"))
      .map((key) => join(me.home, "results", key))
      .find((folder) => read(folder, "result.json").includes("finance-zero"));
    const fresh = JSON.parse(read(entry, "result.json"));
    cpSync(stored, entry, { recursive: true });
    writeFileSync(join(entry, "result.json"), JSON.stringify({ ...fresh, result }));

    const trial = await baseline();
    expect(trial).toMatchObject({
      reward: 0,
      cached: true,
      phases: result.phases,
      warnings: result.warnings,
    });
    expect(read(trial.logs, "agent/finance-zero.py")).toBe(read(stored, "logs/agent/finance-zero.py"));
  });
});

describeWith([namespaces], "the stored benchmark", () => {
  it("resumes its killed job: one trial runs, and the others come back whole", async () => {
    const me = owner();
    const before = resultFiles(join(FIXTURE, "benchmark"));

    const { code, document } = await me.json("resume", JOB);

    expect(code).toBe(1);
    expect(resultFiles(me.cwd)).toMatchObject(before);
    const stored = Object.values(before).map((text) => JSON.parse(text).benchgate);
    const byId = (trials) => Object.fromEntries(trials.map((trial) => [trial.id, trial]));
    expect(byId(document.trials.map((trial) => ({ schemaVersion: 1, ...trial })))).toMatchObject(
      byId(stored),
    );
    expect(document.trials.filter(({ id }) => !(id in byId(stored)))).toMatchObject([
      { task: "two-steps", attempt: 2, reward: 0.5 },
    ]);
    expect(document.summaries).toMatchObject([{ total: 6, scored: 4, mean: 0.75, meanWithTaskErrors: 0.5 }]);
  });

  it("takes its job file and benchgate.yaml to mean the same job as before", async () => {
    const me = owner();

    const { document } = await me.json("run", "-c", "job.yaml");

    expect(resultFiles(me.cwd)).toMatchObject(resultFiles(join(FIXTURE, "benchmark")));
    expect(document.summaries).toMatchObject([{ total: 6, scored: 4, mean: 0.75 }]);
  });
});
