import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { PLUGIN_API_VERSION } from "@benchgate/registry";
import { runToText } from "@benchgate/report";
import { startScriptedModel } from "@benchgate/testing";
import { user } from "#test/cli";
import { taskFiles, tempFolder, writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, harbor, namespaces } from "#test/needs";
import { serve } from "../../git-runner/test/server.js";

const SECRET = "made-up-secret-0123456789";
const read = (...path) => readFileSync(join(...path), "utf8");
const python = (script, ...args) =>
  JSON.parse(
    execFileSync(join(process.env.BENCHGATE_TEST_HARBOR, "bin/python"), ["-c", script, ...args], {
      encoding: "utf8",
    }),
  );
const dataOf = (file) => JSON.parse(/id="data">(.*?)<\/script>/s.exec(read(file))![1]);
const allText = (dir) =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .flatMap((entry) => (entry.isFile() ? read(entry.parentPath, entry.name) : []))
    .join("\n");

function setUp(files, env = {}, plugins = []) {
  const cwd = tempFolder(files);
  const notices = [];
  const benchgate = createBenchgate({ cwd, home: tempFolder(), env: { ...process.env, ...env }, plugins });
  const onEvent = (event) => event.type === "notice" && notices.push(event.message);
  const run = (job, more = {}) => {
    writeFiles(cwd, { "job.json": JSON.stringify(job) });
    return benchgate.run({ job: "job.json", sandbox: "local", onEvent, ...more });
  };
  return { cwd, benchgate, run, notices };
}

const echoing = {
  "solution/solve.sh": '#!/bin/bash\necho "$MY_TOKEN"\necho "$ANSWER" > /app/answer.txt\n',
  "tests/test.sh":
    '#!/bin/bash\n[ "$(cat /app/answer.txt)$SUFFIX" = "$WANTED" ] && r=1\necho ${r:-0} > /logs/verifier/reward.txt\n',
};

describeWith([namespaces, harbor], "a job file", () => {
  it("that Harbor wrote in full runs, and Harbor reads the folder with the same figures", async () => {
    const written = python(
      `
import json, sys
from harbor.models.job.config import JobConfig
agent = lambda answer: dict(env=dict(ANSWER=answer, MY_TOKEN=sys.argv[1]), n_concurrent=1, override_timeout_sec=60)
job = JobConfig(n_attempts=2, timeout_multiplier=2, agents=[agent("41"), agent("42")], datasets=[dict(path="set")],
  environment=dict(env=dict(SUFFIX="!"), override_memory_mb=512), verifier=dict(env=dict(WANTED="\${WANTED}")),
  artifacts=["/app/answer.txt"], extra_instructions=["Be brief."], metrics=[dict(type="mean")])
print(job.model_dump_json(context=dict(redact_sensitive_env=False)))`,
      SECRET,
    );
    const { benchgate, run, notices } = setUp(taskFiles(echoing, "set/t"), { WANTED: "42!" });
    const output = await run(written);
    const { jobDir, trials, summaries } = output;
    expect(summaries.map(({ variant, mean, total }) => [variant, mean, total])).toEqual([
      ["env.ANSWER=41", 0, 2],
      ["env.ANSWER=42", 1, 2],
    ]);
    expect(notices.filter((text) => text.includes("no effect"))).toEqual([]);
    expect(runToText(output, { color: false })).toContain("oracle [env.ANSWER=42]: mean 1");
    expect(allText(join(jobDir, trials[0].name, "artifacts"))).toContain("41\n");
    const { report, csv } = await benchgate.view({ path: jobDir, csv: "trials.csv" });
    expect(dataOf(report).agents.map(({ mean }) => mean)).toEqual([0, 1]);
    expect(read(csv)).toContain(",env.ANSWER=41,set,false");
    expect(allText(jobDir)).not.toContain(SECRET);

    const [ours, theirs, passAtK, saved] = python(
      `
import json, pathlib, sys
from harbor.models.job import config, lock, result
from harbor.models.trial.config import TrialConfig
from harbor.models.trial.result import TrialResult
from harbor.utils.env import templatize_sensitive_env
from harbor.utils.pass_at_k import compute_pass_at_k_by_evals
job = pathlib.Path(sys.argv[1])
load = lambda model, path: model.model_validate_json(path.read_text())
each = lambda model, name: [load(model, path) for path in job.glob("*/" + name)]
load(config.JobConfig, job / "config.json"), load(lock.JobLock, job / "lock.json")
each(TrialConfig, "config.json"), each(lock.TrialLock, "lock.json")
trials = each(TrialResult, "result.json")
ours, theirs = load(result.JobResult, job / "result.json").stats.evals, result.JobStats.from_trial_results(trials).evals
counts = lambda evals: {key: [it.n_trials, it.n_errors, list(it.reward_stats["reward"])] for key, it in evals.items()}
print(json.dumps([counts(ours), counts(theirs), compute_pass_at_k_by_evals(trials), templatize_sensitive_env(dict(MY_TOKEN=sys.argv[2]))]))`,
      jobDir,
      SECRET,
    );
    expect(ours).toEqual(theirs);
    const { evals } = JSON.parse(read(jobDir, "result.json")).stats;
    expect(evals["oracle[env.ANSWER=42]__set"].pass_at_k).toEqual({ 2: 1 });
    expect(Object.fromEntries(Object.entries(evals).map(([key, it]) => [key, it.pass_at_k]))).toEqual(
      passAtK,
    );
    expect(JSON.parse(read(jobDir, "config.json"))).toMatchObject({
      timeout_multiplier: 2,
      agents: [{ env: saved }, { env: saved }],
    });
  });
});

describeWith([namespaces], "a job file", () => {
  it("gives each entry its own options and the extra instructions, and runs again from its config.json", async () => {
    const seen = [];
    const options = { "~standard": { version: 1, vendor: "test", validate: (value) => ({ value }) } };
    const create = (_, given) => ({
      version: "1",
      run: async ({ task }) => void seen.push([given.depth, task.instruction]),
    });
    const plugin = {
      name: "test",
      apiVersion: PLUGIN_API_VERSION,
      agents: [{ name: "spy", description: "", options, create }],
    };
    const { benchgate, run } = setUp(
      { ...taskFiles({ "instruction.md": "Do." }, "t"), "more.md": "File." },
      {},
      [plugin],
    );
    const { jobDir } = await run({
      n_concurrent_trials: 1,
      agents: [1, 2].map((depth) => ({ name: "spy", kwargs: { depth } })),
      tasks: [{ path: "t" }],
      extra_instruction_paths: ["more.md"],
      extra_instructions: ["Inline."],
    });
    const again = await benchgate.run({ job: join(jobDir, "config.json"), jobName: "again" });
    expect(again.summaries.map(({ variant }) => variant)).toEqual(["depth=1", "depth=2"]);
    expect(seen).toEqual([1, 2, 1, 2].map((depth) => [depth, "Do.\n\nFile.\n\nInline."]));
  });

  it("hands a model's key to the gateway, and refuses another endpoint", async () => {
    const provider = await startScriptedModel({
      script: () => ({ text: "```python\npass\n```" }),
      key: SECRET,
    });
    onTestFinished(() => provider.close());
    const { run } = setUp(taskFiles({}, "t"), {
      GOOGLE_GEMINI_BASE_URL: provider.env.GOOGLE_GEMINI_BASE_URL,
    });
    const job = (env) => ({ agents: [{ name: "one-shot", env }], tasks: [{ path: "t" }] });
    const { jobDir, trials } = await run(job({ GEMINI_API_KEY: SECRET }));
    expect(trials[0].usage.requests).toBe(1);
    expect(read(jobDir, "benchgate.json")).not.toContain("BENCHGATE_SECRET");
    expect(allText(jobDir)).not.toContain(SECRET);
    await expect(run(job({ GOOGLE_GEMINI_BASE_URL: "http://127.0.0.1:1" }))).rejects.toThrow(
      "Export GOOGLE_GEMINI_BASE_URL",
    );
  });

  it("takes tasks from git, pinned, and needs no server for a commit that it has", async () => {
    const upstream = makeUpstream({ ...taskFiles({}, "tasks/a"), ...taskFiles({}, "tasks/b") });
    const sha = upstream.git("rev-parse", "main");
    const entry = (tasks) => JSON.stringify([{ name: "d", version: "1.0", tasks }]);
    upstream.commit({
      "tasks/a/solution/solve.sh": "#!/bin/sh\n",
      "registry.json": entry([{ path: "tasks/a" }]),
    });
    const server = await serve(upstream);
    const { run, notices } = setUp({
      "registry.json": entry([{ path: "tasks/b", git_url: server.url, git_commit_id: sha }]),
    });
    const outcome = async (job) =>
      (await run(job)).trials.map(({ task, dataset, reward }) => [task, dataset, reward]);
    const pinned = {
      datasets: [
        { repo: `${server.url}@${sha}`, task_names: ["a", "gone"] },
        { name: "d", registry_path: "." },
      ],
    };
    const rewards = [
      ["a", `127.0.0.1/bench/tree/${sha}/tasks`, 1],
      ["b", "d", 1],
    ];
    expect(await outcome(pinned)).toEqual(rewards);
    expect(await outcome({ datasets: [{ repo: server.url, name: "d" }] })).toEqual([["a", "d", 0]]);
    expect(notices.join()).toMatch(/"gone".*HEAD of .* is pinned to/);
    await expect(run({ tasks: [{ git_url: server.url, path: "tasks/c" }] })).rejects.toThrow(
      "no task.toml in tasks/c",
    );
    await expect(run({ tasks: [{ git_url: server.url, path: "../c" }] })).rejects.toThrow("is not in");
    server.close();
    expect(await outcome(pinned)).toEqual(rewards);
  });

  it("is not needed with Harbor's flags", async () => {
    const me = user();
    const tasks = ["a1", "a2", "a3", "b"].map((name) => taskFiles(echoing, `set/${name}`));
    writeFiles(me.cwd, Object.assign({ "vars.env": "MINE=007\n" }, ...tasks));
    const flags =
      "run -p set -e local -i a* -x a1 -l 1 --ae ANSWER=007 --ve WANTED=${MINE} --env-file vars.env";
    const { document, stderr } = await me.json(
      ...flags.split(" "),
      "--timeout-multiplier",
      "1.5",
      "-q",
      "-y",
      "--no-delete",
    );
    expect(document.trials).toMatchObject([{ task: "a2", dataset: "set", reward: 1 }]);
    expect(JSON.parse(read(document.jobDir, "config.json")).timeout_multiplier).toBe(1.5);
    expect([stderr.includes("environment.delete has no effect"), stderr.includes("[1/1]")]).toEqual([
      true,
      false,
    ]);
    expect(await me.run("run", "-p", "set", "--disable-verification")).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/^error: verifier\.disable: cannot be honoured/),
    });
  });
});

describeWith([harbor], "view of a job that Harbor's models wrote", () => {
  it("shows a reward only where Harbor holds it valid, and each error with an owner", async () => {
    const cwd = tempFolder({ "steps/steps/two/verifier/test-stdout.txt": "second step's log\n" });
    const valid = python(
      `
import datetime, json, pathlib, sys, uuid
from harbor.models.job.result import JobResult, JobStats
from harbor.models.trial.error_policy import ERROR_POLICIES
from harbor.models.trial.result import TrialResult
job, now, trials = pathlib.Path(sys.argv[1]), datetime.datetime.now(), []
raised = lambda name: dict(exception_type=name, exception_message="m", exception_traceback="", occurred_at=now)
def add(name, rewards=None, kwargs={}, **more):
    trials.append(TrialResult(task_name=name, trial_name=name, trial_uri="", task_id=dict(path="set/" + name), task_checksum="",
      config=dict(task=dict(path="set/" + name), agent=dict(name="a", model_name="p/m", kwargs=kwargs)), agent_info=dict(name="a", version="1"),
      verifier_result=rewards and dict(rewards=rewards), started_at=now, finished_at=now, **more))
    (job / name).mkdir(exist_ok=True)
    (job / name / "result.json").write_text(trials[-1].model_dump_json())
for name in [*ERROR_POLICIES, "OddError"]: add(name, dict(reward=0), exception_info=raised(name))
add("crash", exception_info=raised("RuntimeError"))
add("untested")
add("other", dict(score=0.5), dict(depth=2), agent_result=dict(n_input_tokens=7, cost_usd=0.25))
add("steps", dict(reward=1), step_results=[dict(step_name="one", verifier_result=dict(rewards=dict(reward=1))), dict(step_name="two", exception_info=raised("VerifierTimeoutError"))])
(job / "result.json").write_text(JobResult(id=uuid.uuid4(), started_at=now, finished_at=now, n_total_trials=len(trials), stats=JobStats.from_trial_results(trials)).model_dump_json())
valid = {it.trial_name: it.reward_valid for it in trials}
add("nan", dict(reward=float("nan")))
print(json.dumps(valid))`,
      cwd,
    );
    const { report, csv } = await createBenchgate({ cwd, home: tempFolder() }).view({
      path: ".",
      csv: "t.csv",
    });
    const { trials, agents } = dataOf(report);
    expect(Object.fromEntries(trials.map(({ name, reward }) => [name, reward !== null]))).toEqual({
      ...valid,
      nan: false,
    });
    expect(agents.map(({ label, mean }) => [label, mean])).toEqual([
      ["a:p/m [default]", 0],
      ["a:p/m [depth=2]", 0.5],
    ]);
    for (const row of [
      /^ApiRateLimitError,.*,rate-limited,infrastructure,/m,
      /^crash,.*,runtime,infrastructure,/m,
      /^steps,.*,verifier-timeout,task,/m,
      /^untested,.*,skipped,/m,
      /^other,.*,7,0,0.25,/m,
    ])
      expect(read(csv)).toMatch(row);
    expect(trials.find(({ name }) => name === "steps")).toMatchObject({
      steps: [
        { name: "one", reward: 1 },
        { name: "two", status: "error" },
      ],
      evidence: { logs: [{ name: "steps/two/verifier/test-stdout.txt", text: "second step's log\n" }] },
    });
  });
});

describeWith([namespaces], "a filter of tasks", () => {
  it("has to match in one of the data sets that have it, not in each", async () => {
    const { run, notices } = setUp({ ...taskFiles({}, "one/a"), ...taskFiles({}, "two/b") });
    const datasets = [{ path: "one" }, { path: "two" }];
    const including = (globs) => run({ datasets }, { overrides: [`datasets.*.task_names=${globs}`] });
    expect((await including("[b, gone]")).trials.map(({ task }) => task)).toEqual(["b"]);
    expect(notices).toEqual([
      expect.stringContaining('"gone"'),
      expect.stringContaining("1 of the data sets"),
    ]);
    await expect(including("[gone]")).rejects.toMatchObject({ kind: "no-match" });
    const mistyped = [datasets[0], { path: "two", task_names: ["a"] }];
    await expect(run({ datasets: mistyped })).rejects.toMatchObject({ kind: "no-match" });
  });
});
