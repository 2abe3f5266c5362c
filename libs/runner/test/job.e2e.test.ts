import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { runOutputSchema } from "@benchgate/task";
import { built, projectRoot, user } from "#test/cli";
import { taskFiles, tempFolder, writeFiles } from "#test/files";
import { describeWith, harbor, namespaces } from "#test/needs";

const tasks = {
  ...taskFiles({ "task.toml": "colour = 3\n" }, "tasks/sound"),
  ...taskFiles({ "tests/test.sh": "#!/bin/bash\n" }, "tasks/silent"),
  ...taskFiles({ "task.toml": "[agent\n" }, "tasks/unreadable"),
};

async function runJob(more = {}) {
  const me = user();
  writeFiles(me.cwd, { ...tasks, ...more });
  return {
    me,
    ...(await me.json("run", "-p", "tasks", "-e", "local", "-k", "2", "-o", "out", "--job-name", "j")),
  };
}

describeWith([namespaces], "a job", () => {
  it("runs every task, reports one that does not load, and writes Harbor's layout", async () => {
    const { me, code, stderr, document } = await runJob();
    const { jobDir, trials } = runOutputSchema.parse(document);
    expect([code, jobDir]).toEqual([1, join(me.cwd, "out/j")]);
    expect(
      trials.map((trial) => `${trial.taskPath} ${trial.attempt} ${trial.error?.kind ?? trial.reward}`),
    ).toEqual(
      [1, 2].flatMap((n) => [
        `tasks/silent ${n} reward-missing`,
        `tasks/sound ${n} 1`,
        `tasks/unreadable ${n} task-invalid`,
      ]),
    );
    expect(trials[1].warnings[0].message).toContain("colour");
    expect(readdirSync(jobDir).sort()).toEqual(
      [
        "benchgate.json",
        "config.json",
        "job.log",
        "lock.json",
        "result.json",
        ...trials.map(({ name }) => name),
      ].sort(),
    );
    expect(readdirSync(join(jobDir, trials[0].name))).toEqual(
      expect.arrayContaining([
        "agent",
        "artifacts",
        "config.json",
        "exception.txt",
        "lock.json",
        "result.json",
        "trial.log",
        "verifier",
      ]),
    );
    expect(stderr).toMatch(/^\[6\/6\] \w+ oracle: /m);
    expect(stderr).not.toContain("\u001b");

    const again = await me.json("run", "-p", "tasks", "-e", "local", "-o", "out", "--job-name", "j");
    expect([again.code, again.document.error.kind]).toEqual([2, "job-changed"]);
  });

  it("gates the sample pull request of npm start", () => {
    const demo = spawnSync(process.execPath, [join(projectRoot, "scripts/demo.mjs"), "-e", "local"], {
      encoding: "utf8",
    });
    expect([demo.status, demo.stdout]).toEqual([
      0,
      expect.stringMatching(
        /SCRIPTED MODEL[^]*sales-total +added +0 +0 +- +fail\n.*word-count +added +1 +0 .* pass/,
      ),
    ]);
  });
});

describeWith([namespaces, harbor], "a job folder", () => {
  it("loads in Harbor's own models, with the same rewards", async () => {
    const script = `
import json, pathlib, sys
from harbor.models.job import config, lock, result
from harbor.models.trial.config import TrialConfig
from harbor.models.trial.result import TrialResult
job = pathlib.Path(sys.argv[1])
load = lambda model, path: model.model_validate_json(path.read_text())
load(config.JobConfig, job / "config.json"), load(lock.JobLock, job / "lock.json")
rewards, steps = {}, []
for folder in job.glob("*/"):
    load(TrialConfig, folder / "config.json"), load(lock.TrialLock, folder / "lock.json")
    trial = load(TrialResult, folder / "result.json")
    rewards[trial.trial_name] = trial.verifier_result.rewards["reward"] if trial.reward_valid else None
    steps += [[step.step_name, step.verifier_result.rewards["reward"]] for step in trial.step_results or []]
print(json.dumps([load(result.JobResult, job / "result.json").stats.n_errored_trials, rewards, steps]))`;
    const steps = taskFiles(
      {
        "task.toml": '[[steps]]\nname = "one"\n[[steps]]\nname = "two"\n',
        "instruction.md": null,
        "steps/one/instruction.md": "First.",
        "steps/one/solution/solve.sh": "#!/bin/sh\n",
        "steps/two/instruction.md": "Second.",
        "steps/two/solution/solve.sh": "#!/bin/sh\necho 42 > /app/answer.txt\n",
      },
      "tasks/steps",
    );
    const { jobDir, trials } = (await runJob(steps)).document;
    const output = execFileSync(
      join(process.env.BENCHGATE_TEST_HARBOR, "bin/python"),
      ["-c", script, jobDir],
      { encoding: "utf8" },
    );
    expect(JSON.parse(output)).toEqual([
      4,
      Object.fromEntries(trials.map((trial) => [trial.name, trial.reward])),
      [1, 2].flatMap(() => [
        ["one", 0],
        ["two", 1],
      ]),
    ]);
  });
});

describe("check", () => {
  it("writes SARIF on request", async () => {
    const me = user();
    writeFiles(me.cwd, tasks);
    await me.run("check", "tasks/sound", "--sarif", "out.sarif");
    const [run] = JSON.parse(readFileSync(join(me.cwd, "out.sarif"), "utf8")).runs;
    expect(JSON.stringify(run.results)).toMatch(/colour.*tasks\/sound\/task\.toml/);
  });

  it("reports each task, and exits with 1 if one has an error", async () => {
    const me = user();
    writeFiles(me.cwd, tasks);
    const { code, document } = await me.json("check", "tasks", "tasks/sound");
    expect([code, document.tasks.map(({ name, ok }) => `${name} ${ok}`)]).toEqual([
      1,
      ["silent true", "sound true", "unreadable false"],
    ]);
    expect(await me.run("check", "tasks/sound")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/warning: .*task\.toml:1: .*colour/),
    });
  });

  it.each([
    [["--help"], /node_modules\/(?!commander\/)/],
    [
      ["check", join(projectRoot, "examples/tasks")],
      /node_modules\/(docker(ode|-modem)|@octokit|@anthropic-ai|@google|openai)\//,
    ],
  ])("%j loads no heavy module", (args, heavy) => {
    const folder = tempFolder({
      "hooks.mjs":
        'import { writeSync } from "node:fs"; export const load = (url, c, next) => (writeSync(2, url + "\\n"), next(url, c));',
      "register.mjs": 'import { register } from "node:module"; register("./hooks.mjs", import.meta.url);',
    });
    const { status, stderr } = spawnSync(
      process.execPath,
      ["--import", join(folder, "register.mjs"), built(), ...args],
      { encoding: "utf8" },
    );
    // The build inlines some packages, and names each in a comment above its code.
    const loaded = stderr.split("\n").filter((line) => line.startsWith("file:"));
    const inlined = loaded.flatMap(
      (url) => readFileSync(new URL(url), "utf8").match(/^\/\/ .*node_modules\/.*/gm) ?? [],
    );
    const modules = [...loaded, ...inlined].join("\n");
    expect([status, modules]).toEqual([0, expect.stringContaining("node_modules/commander/")]);
    expect(modules).not.toMatch(heavy);
  });
});
