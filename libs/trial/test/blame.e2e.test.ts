import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { taskError } from "@benchgate/task";
import { rewardIf } from "#test/audit-tasks";
import { providers } from "#test/cli";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith, namespaces } from "#test/needs";
import { withRelay } from "#test/relay-agent";
import { stepTask } from "#test/step-tasks";

const SOLVE = "echo 42 > /app/answer.txt";
const QUICK = "[verifier]\ntimeout_sec = 4\n";
const RUNS_ANSWER = rewardIf('[ "$(sh /app/answer.sh)" = 42 ]');
const bash = (script) => `#!/bin/bash\n${script}\n`;
const image = (lines) => `${taskFiles()["environment/Dockerfile"]}${lines}\n`;
const NO_ORACLE = { "solution/solve.sh": undefined };
const PYTEST = {
  "environment/Dockerfile": image(
    `RUN mkdir /opt/bin && printf '#!/bin/sh\\n/bin/grep -qx 42 /app/answer.txt\\n' > /opt/bin/pytest && chmod +x /opt/bin/pytest`,
  ),
  "tests/test.sh": rewardIf("PATH=/opt/bin pytest /tests"),
};
const CODE = {
  "task.toml": QUICK,
  "solution/solve.sh": bash("echo 'echo 42' > answer.sh"),
  "tests/test.sh": RUNS_ANSWER,
};
const JUDGE = { "tests/test.sh": bash("python3 /tests/judge.py || echo 0 > /logs/verifier/reward.txt") };
const PASSING_JUDGE = "import json\nopen('/logs/verifier/reward.txt', 'w').write('1')\n";

/** By name: what the agent runs, the task's files, and the outcome. */
const CASES = {
  hangs: ["echo 'sleep 600' > answer.sh", CODE, "0 broke-tests"],
  "hangs-with-no-oracle": ["echo 'sleep 600' > answer.sh", { ...CODE, ...NO_ORACLE }, "0 broke-tests"],
  "hangs-apart": [
    "echo 'sleep 600' > answer.sh",
    { ...CODE, "task.toml": `artifacts = ["/app/answer.sh"]\n${QUICK}environment_mode = "separate"` },
    "0 broke-tests",
  ],
  "leaves-a-fifo": ["mkfifo answer.txt", { "task.toml": QUICK }, "0 broke-tests"],
  "kills-the-tests": ["echo 'kill -9 0' > answer.sh; sleep 600 >/dev/null 2>&1 &", CODE, "0 broke-tests"],
  "spoils-the-reward": ["echo 'mkdir /logs/verifier/reward.json' > answer.sh", CODE, "0 broke-tests"],
  "removes-the-workdir": ["cd /; rm -rf /app", {}, "0 broke-tests"],
  "removes-the-shells": ["rm -f /bin/sh /bin/bash /bin/dash", {}, "0 broke-tests"],
  "removes-bash": ["rm -f /bin/bash", {}, "0 broke-tests"],
  "removes-pytest": ["rm /opt/bin/pytest", PYTEST, "0 broke-tests"],
  "removes-the-user": [
    "sed -i /^nobody/d /etc/passwd",
    { "task.toml": 'verifier.user = "nobody"' },
    "0 broke-tests",
  ],
  "blocks-the-logs": ["rm -rf /logs; touch /logs", {}, /^0/],
  "removes-a-library": [
    "rm /opt/lib/*",
    {
      ...JUDGE,
      "environment/Dockerfile": image(
        "RUN mkdir /opt/lib && touch /opt/lib/judging.py\nENV PYTHONPATH=/opt/lib",
      ),
      "tests/judge.py": `import judging\n${PASSING_JUDGE}`,
    },
    "0 grader-crashed",
  ],
  "meets-a-broken-grader": [
    SOLVE,
    { ...JUDGE, "tests/judge.py": "import no_such_sdk\n" },
    "task grader-crashed",
  ],
  "meets-a-broken-grader-and-oracle": [
    SOLVE,
    {
      "solution/solve.sh": bash("true"),
      "tests/test.sh": bash(
        "[ -e answer.txt ] && python3 /tests/judge.py || echo 0 > /logs/verifier/reward.txt",
      ),
      "tests/judge.py": "import no_such_sdk\n",
    },
    "task grader-crashed",
  ],
  "omits-its-module-with-no-oracle": [
    "true",
    { ...JUDGE, ...NO_ORACLE, "tests/judge.py": "import sol\n" },
    "0",
  ],
  "gets-further-than-nop": [
    SOLVE,
    {
      ...NO_ORACLE,
      "tests/test.sh": bash(
        'set -eu\nmkdir /tmp/made; cd "$_"\n[ -e /app/answer.txt ] || { echo 0 > /logs/verifier/reward.txt; exit; }\nno-such-grader',
      ),
    },
    "task reward-missing",
  ],
  "meets-tests-with-no-reward": [SOLVE, { "tests/test.sh": bash("exit 1") }, "task reward-missing"],
};

const outcomeOf = ({ error, reward, marks }) =>
  error ? `${error.owner} ${error.kind}` : [reward, ...new Set(marks.map(({ kind }) => kind))].join(" ");
const present = (files) =>
  Object.fromEntries(Object.entries(files).filter(([, content]) => content !== undefined));
/** The relay's model repeats the last line of its instruction. */
const echo = (instruction) => instruction.trim().split("\n").at(-1);

for (const { sandbox, needs } of providers) {
  describeWith(needs, `a break of the tests on ${sandbox}`, () => {
    it(
      "is the agent's 0 where a control verifies, and else the task's error",
      { timeout: 300_000 },
      async () => {
        const files = Object.entries(CASES).map(([name, [command, changes]]) =>
          present(taskFiles({ ...changes, "instruction.md": `${command}\n` }, `tasks/${name}`)),
        );
        const { benchgate, model } = await withRelay(Object.assign({}, ...files), echo);
        const { trials, jobDir } = await benchgate.run({
          path: "tasks",
          agent: "relay",
          sandbox,
          concurrency: 3,
        });
        const wanted = Object.entries(CASES).map(([name, [, , outcome]]) => [
          name,
          outcome instanceof RegExp ? expect.stringMatching(outcome) : outcome,
        ]);
        expect(Object.fromEntries(trials.map((trial) => [trial.task, outcomeOf(trial)]))).toEqual(
          Object.fromEntries(wanted),
        );
        expect(model.requests).toHaveLength(trials.length);

        const named = (name) => trials.find(({ task }) => task === name);
        expect(named("hangs").marks[0].message).toBe(
          "The work broke the tests (verifier-timeout), and a control with the oracle did not. tests/test.sh did not end within 4 s.",
        );
        expect(named("hangs").phases.filter(({ phase }) => phase === "verify")).toHaveLength(2);
        expect(named("hangs-with-no-oracle").marks[0].message).toContain("a control with nop");
        expect(named("gets-further-than-nop").error.message).toContain("nop never got to line 5 of");
        expect(named("meets-a-broken-grader").error.message).toMatch(/no_such_sdk[^]*the oracle failed too/);
        expect(readdirSync(join(jobDir, named("hangs-apart").name, "control"))).not.toContain("artifacts");
      },
    );

    it("is the task's error for the oracle, and for nop", async () => {
      const cwd = tempFolder({
        ...taskFiles({ ...JUDGE, "tests/judge.py": "import no_such_sdk\n" }, "tasks/crashes"),
        ...taskFiles(
          { "tests/test.sh": bash("grep 42 answer.txt && echo 1 > /logs/verifier/reward.txt") },
          "tasks/silent",
        ),
      });
      const run = (agent) => createBenchgate({ cwd }).run({ path: "tasks", agent, sandbox, jobName: agent });
      const [oracle, nop] = await Promise.all([run("oracle"), run("nop")]);
      expect(oracle.trials.map(outcomeOf)).toEqual(["task grader-crashed", "1"]);
      expect(nop.trials.map(outcomeOf)).toEqual(["task grader-crashed", "task reward-missing"]);
      expect(existsSync(join(oracle.jobDir, oracle.trials[0].name, "control"))).toBe(false);
    });
  });
}

describeWith([namespaces], "blame", () => {
  /** A verifier whose calls end as listed: with that reward, or with no reward at all. */
  async function withOutages(endings, call) {
    const { options, model } = await withRelay(
      { ...taskFiles({}, "task"), "benchgate.yaml": "verifier: listed", "answer/answer.txt": "42" },
      () => SOLVE,
    );
    const verify = async () => {
      const ending = endings.shift();
      if (ending instanceof Error) throw ending;
      if (ending === null) throw taskError("reward-missing", "No reward.");
      return { reward: ending };
    };
    const plugin = {
      name: "listed",
      apiVersion: 1,
      verifiers: [{ name: "listed", description: "", create: () => ({ verify }) }],
    };
    const { trials } = await call(createBenchgate({ ...options, plugins: [...options.plugins, plugin] }));
    expect(endings).toEqual([]);
    return { ...trials[0], calls: model.requests.length };
  }
  const run = (benchgate) => benchgate.run({ path: "task", agent: "relay", sandbox: "local" });
  const score = (benchgate) => benchgate.score({ task: "task", submission: "answer", sandbox: "local" });

  it.each([
    ["an agent", run],
    ["a submission", score],
  ])("gives %s its own score after an outage that has passed", async (_name, call) => {
    const trial = await withOutages([null, 1, 0.75], call);
    expect([outcomeOf(trial), trial.warnings.at(-1).kind]).toEqual(["0.75", "verified-again"]);
  });

  it("gives no score during an outage that lasts", async () => {
    expect(outcomeOf(await withOutages([null, null], run))).toBe("task reward-missing");
  });

  it("gives no score if the control fails on our side", async () => {
    const ours = () => new Error("boom");
    const trial = await withOutages([null, ours(), ours(), null, ours(), ours()], run);
    expect([outcomeOf(trial), trial.calls]).toEqual(["infrastructure plugin-failed", 2]);
  });

  it("does not wait for ever for a control's oracle", async () => {
    const changes = { "solution/solve.sh": bash(`${SOLVE}; sleep 600`), "instruction.md": "rm /bin/bash" };
    const { benchgate } = await withRelay(
      { ...taskFiles(changes, "task"), "benchgate.yaml": "gate: { agentTimeoutSec: 2 }" },
      echo,
    );
    expect((await run(benchgate)).trials.map(outcomeOf)).toEqual(["0 broke-tests"]);
  });

  it("counts a step that the work broke, and those after it, as 0", async () => {
    const passes = { "tests/test.sh": rewardIf("true"), "solution/solve.sh": bash("true") };
    const needsFile = { ...passes, "workdir/setup.sh": "test -e /app/kept" };
    const steps = (second, command) => ({
      a: { ...passes, "instruction.md": "true", "solution/solve.sh": bash("touch kept") },
      b: { ...second, "instruction.md": command },
      c: { ...passes, "instruction.md": "true" },
      d: { ...passes, "instruction.md": "true" },
    });
    const { benchgate } = await withRelay(
      {
        ...stepTask(steps(needsFile, "true"), {}, "tasks/set-up"),
        ...stepTask(steps(passes, "rm -f /bin/sh /bin/dash /bin/bash"), {}, "tasks/wrecked"),
      },
      echo,
    );
    const { trials } = await benchgate.run({ path: "tasks", agent: "relay", sandbox: "local" });
    expect(trials.map(({ steps }) => steps.map(({ reward }) => reward))).toEqual([
      [1, 0, 1, 1],
      [1, 0, 0, 0],
    ]);
    expect(trials.map(outcomeOf)).toEqual(["0.75 broke-tests", "0.25 broke-tests"]);
  });
});
