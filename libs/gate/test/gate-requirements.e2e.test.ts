import { join } from "node:path";
import { expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { tally } from "@benchgate/report";
import { rewardIf } from "#test/audit-tasks";
import { providers } from "#test/cli";
import { LEAST_AUDIT, OWN_IMAGE, taskFiles, tempFolder } from "#test/files";
import { gatesWith, idleAgent } from "#test/gates";
import { startGitHub } from "#test/github";
import { runAction } from "#test/github-runner";
import { describeWith, githubDescription, namespaces } from "#test/needs";

const NOT_MEASURED = "difficulty-not-measured";
const strict = (more = "") => `gate: { audit: false, baseline: idle, tooEasy: error, ${more} }`;

describeWith([namespaces], "a gate whose base branch requires hard tasks", () => {
  it("passes a task only once the baseline has been measured on it", async () => {
    const gate = gatesWith({ agents: [idleAgent("idle"), idleAgent("other")] });
    const outcome = async (more, options) => {
      const { verdict, task } = await gate(strict(`agents: ["idle:m"], ${more}`), options);
      return `${verdict} ${task.error?.kind ?? ""}`.trim();
    };
    const unmeasured = `error ${NOT_MEASURED}`;
    expect({
      free: await outcome("", { agents: ["oracle", "nop"] }),
      anotherAgent: await outcome("", { agents: ["other:m"] }),
      anotherModel: await outcome("", { agents: ["idle:weak"] }),
      overTheCap: await outcome("maxPaidTasks: 0"),
      confirmed: await outcome("maxPaidTasks: 0", { confirm: true }),
      fewerAttempts: await outcome("attempts: 2", { attempts: 1 }),
      separateCheck: await outcome("", { freeStagesOnly: true }),
    }).toEqual({
      free: unmeasured,
      anotherAgent: unmeasured,
      anotherModel: unmeasured,
      overTheCap: unmeasured,
      confirmed: "pass",
      fewerAttempts: unmeasured,
      separateCheck: "pass",
    });
  });

  it("takes a baseline that gave no answer for no evidence, and only warns where nothing is required", async () => {
    const gate = gatesWith({ agents: [idleAgent("idle", () => ["reply-cut-off"])] });
    const required = await gate(strict("agents: [idle]"));
    expect(required.task).toMatchObject({ verdict: "error", error: { kind: NOT_MEASURED }, findings: [] });
    const lenient = await gate("gate: { audit: false, baseline: idle, agents: [idle] }");
    expect(lenient.task).toMatchObject({ verdict: "pass", findings: [{ rule: NOT_MEASURED }] });
    expect([tally(required), tally(lenient)]).toEqual([
      "1 not judged; difficulty not measured",
      "1 passed; difficulty not measured",
    ]);
  });
});

describeWith([namespaces], "a baseline with one right answer and three that loop for ever", () => {
  it("scores 0.25 in 4 of 4 attempts, so its task is not too easy", async () => {
    let attempts = 0;
    async function run({ sandbox }) {
      const answer = attempts++ === 0 ? "echo 42" : "sleep 600";
      await sandbox.exec({ command: ["sh", "-c", `echo '${answer}' > /app/answer.sh`] });
    }
    const gate = gatesWith({ agents: [{ ...idleAgent("idle"), create: () => ({ version: "1", run }) }] });
    const files = {
      "task.toml": "[verifier]\ntimeout_sec = 4\n",
      "instruction.md": "Write /app/answer.sh, which prints 42.\n",
      "solution/solve.sh": "#!/bin/bash\necho 'echo 42' > /app/answer.sh\n",
      "tests/test.sh": rewardIf('[ "$(sh /app/answer.sh)" = 42 ]'),
    };
    const output = await gate(strict("agents: [idle], attempts: 4"), { files });
    expect(output).toMatchObject({ verdict: "pass", difficultyMeasured: true, task: { findings: [] } });
    expect(output.summaries.at(-1)).toMatchObject({ mean: 0.25, scored: 4, total: 4 });
  });
});

describeWith([namespaces, githubDescription], "the Action's checks", () => {
  it("are green for the free stages alone, and never for what was required and not tested", async () => {
    const hub = await startGitHub({
      "benchgate.yaml": `${OWN_IMAGE}gate: { audit: false, tooEasy: error, maxPaidTasks: 0 }`,
    });
    hub.push(1, taskFiles({}, "tasks/t"));
    hub.push(2, taskFiles({}, "elsewhere/t"));
    const events = [
      hub.pullRequestEvent(1),
      hub.comment(1, "/test-deploy agents=oracle,nop"),
      hub.comment(1, "/test-deploy"),
      hub.comment(2, "/test-deploy"),
    ];
    const codes = [];
    for (const event of events) codes.push((await runAction(hub, event)).code);

    expect(codes).toEqual([0, 2, 2, 1]);
    expect(hub.checks).toMatchObject([
      { name: "benchgate (free stages)", conclusion: "success" },
      { name: "benchgate", conclusion: "failure" },
      { name: "benchgate", conclusion: "action_required" },
      { conclusion: "failure", annotations: [{ path: "elsewhere/t/task.toml", title: "task-outside" }] },
    ]);
    expect(hub.ours().map(({ body }) => /difficulty not measured|set tasksDir/.exec(body)?.[0])).toEqual([
      "difficulty not measured",
      "difficulty not measured",
      "set tasksDir",
    ]);
  });
});

const endless = { "solution/solve.sh": "#!/bin/bash\nsleep 1000\n" };
const stopped = {
  rule: "oracle-fails",
  message: expect.stringMatching(/time limit of 2 s.*gate\.agentTimeoutSec/),
};

for (const { sandbox, needs } of providers) {
  describeWith(needs, `an oracle that never ends, with no time limit of its own, on ${sandbox}`, () => {
    it("fails a gate at the default limit, which is named", async () => {
      const gate = gatesWith({}, sandbox);
      const { task } = await gate("gate: { agentTimeoutSec: 2 }", { files: endless });
      expect(task).toMatchObject({ verdict: "fail", findings: [stopped] });
    });
  });
}

describeWith([namespaces], "the default time limit", () => {
  it("stops a paid agent too, and is named then", async () => {
    const run = ({ sandbox }) => sandbox.exec({ command: ["sleep", "1000"] });
    const gate = gatesWith({ agents: [{ ...idleAgent("idle"), create: () => ({ version: "1", run }) }] });
    const { task, notices } = await gate("gate: { audit: false, agents: [idle], agentTimeoutSec: 3 }");
    expect(task.trials[2]).toMatchObject({ reward: 0, marks: [{ kind: "agent-timeout" }] });
    expect(notices).toEqual([expect.stringContaining("3 s (gate.agentTimeoutSec)")]);
  });

  it("holds in an audit, and not for a task that sets its own", async () => {
    const cwd = tempFolder({
      "benchgate.yaml": `${LEAST_AUDIT}gate: { agentTimeoutSec: 2 }`,
      ...taskFiles(endless, "tasks/endless"),
      ...taskFiles(
        {
          "task.toml": "[agent]\ntimeout_sec = 100\n",
          "instruction.md": "Six times seven goes in /app/answer.txt.\n",
          "solution/solve.sh": "#!/bin/bash\nsleep 3\necho 42 > /app/answer.txt\n",
        },
        "tasks/slow",
      ),
    });
    const { tasks } = await createBenchgate({ cwd, home: join(cwd, "home") }).audit({
      path: "tasks",
      sandbox: "local",
    });
    expect(tasks).toMatchObject([{ findings: [stopped] }, { oracleRewards: [1] }]);
  });
});
