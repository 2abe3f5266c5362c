import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { startScriptedModel } from "@benchgate/testing";
import { projectRoot, providers } from "#test/cli";
import { OWN_IMAGE, taskFiles, tempFolder } from "#test/files";
import { gatesWith, idleAgent } from "#test/gates";
import { makeUpstream } from "#test/git";
import { describeWith, namespaces } from "#test/needs";

const reused = ({ task }) =>
  task.trials.map(({ agent, reward, cached }) => `${agent} ${reward}${cached ? " cached" : ""}`);

/** A verifier that gives 0 while `isDown`, as tests do whose download is refused. Otherwise nop gets `unsolved`. */
function downloading(isDown, unsolved = 0) {
  async function verify({ sandbox }) {
    const { stdout } = await sandbox.exec({ command: ["cat", "/app/answer.txt"] });
    return { reward: isDown() ? 0 : stdout === "42\n" ? 1 : unsolved };
  }
  return { verifiers: [{ name: "downloading", description: "", create: () => ({ verify }) }] };
}

for (const { sandbox, needs } of providers) {
  describeWith(needs, `a gate after an outage, on ${sandbox}`, () => {
    it("runs the oracle that failed again, and then reuses its pass", async () => {
      let down = true;
      const gate = gatesWith(
        downloading(() => down),
        sandbox,
      );
      const yaml = "verifier: downloading\ngate: { audit: false, agents: [] }";
      const during = await gate(yaml);
      down = false;
      const [after, again] = [await gate(yaml), await gate(yaml)];
      expect([during, after, again].map((output) => [output.verdict, ...reused(output)])).toEqual([
        ["fail", "oracle 0", "nop 0"],
        ["pass", "oracle 1", "nop 0"],
        ["pass", "oracle 1 cached", "nop 0 cached"],
      ]);
    });
  });
}

describeWith([namespaces], "what a gate does not reuse", () => {
  it("is nop's 0 from an outage, which would hide that doing nothing passes", async () => {
    let down = true;
    const gate = gatesWith(downloading(() => down, 1));
    const yaml = "concurrency: 1\nverifier: downloading\ngate: { audit: false, agents: [] }";
    await gate(yaml);
    down = false;
    expect((await gate(yaml)).task.findings).toMatchObject([{ rule: "nop-passes" }]);
  });

  it("is an audit that found the oracle flaky", async () => {
    let calls = 0;
    const gate = gatesWith(downloading(() => ++calls === 3));
    const yaml = "verifier: downloading\naudit: { repeats: 2 }\ngate: { agents: [] }";
    const tasks = [(await gate(yaml)).task, (await gate(yaml)).task, (await gate(yaml)).task];
    expect(tasks.map(({ findings, audit }) => [findings.map(({ rule }) => rule), audit.cached])).toEqual([
      [["flaky-oracle"], undefined],
      [[], undefined],
      [[], true],
    ]);
  });

  it("is a score made under another guard or time limit, or cut short by another budget", async () => {
    const gate = gatesWith({ agents: [idleAgent("idle"), idleAgent("spent", () => ["budget-spent"])] });
    const cached = async (yaml, more = "") => {
      const { task } = await gate(`${yaml}\ngate: { audit: false, agents: [idle, spent], ${more} }`);
      return task.trials.slice(2).map((trial) => trial.cached);
    };
    await cached("");
    expect({
      runBudget: await cached("budget: { runUsd: 70 }"),
      trialBudget: await cached("budget: { trialUsd: 20 }"),
      guard: await cached("networkGuard: 'off'"),
      privateHosts: await cached("privateHosts: [10.1.2.3]"),
      timeLimit: await cached("", "agentTimeoutSec: 500"),
    }).toEqual({
      runBudget: [true, true],
      trialBudget: [true, false],
      guard: [false, false],
      privateHosts: [false, false],
      timeLimit: [false, false],
    });
  });

  it("is a score that release 0.1.0 kept, even under the key of today's", async () => {
    const fixture = join(projectRoot, "test/fixtures/format-1");
    const [stored] = readdirSync(join(fixture, "home/results"));
    const model = await startScriptedModel({
      script: () => ({ text: '```python\nopen("/app/answer.txt", "w").write("42")\n```' }),
    });
    onTestFinished(() => model.close());
    const { BENCHGATE_TEST_IMAGE: image, BENCHGATE_TEST_ROOTS: roots } = process.env;
    const upstream = makeUpstream({
      "benchgate.yaml": `${OWN_IMAGE}images: { "${image}": { root: "${roots}/debian" } }\ngate: { audit: false }`,
    });
    upstream.openPullRequest(1, taskFiles({}, "tasks/answer"));
    const home = tempFolder();
    const benchgate = createBenchgate({ home, env: { ...process.env, ...model.env } });
    const baseline = async () => {
      const options = { repo: upstream.path, pr: 1, sandbox: "local", agents: ["finance-zero"] };
      return reused({ task: (await benchgate.gate(options)).tasks[0] })[2];
    };
    expect([await baseline(), await baseline()]).toEqual(["finance-zero 1", "finance-zero 1 cached"]);

    // The stored trial is the baseline's on this task, and scored 0.
    const entry = readdirSync(join(home, "results"))
      .map((key) => join(home, "results", key))
      .find((folder) => readFileSync(join(folder, "result.json"), "utf8").includes("finance-zero"));
    cpSync(join(fixture, "home/results", stored), entry, { recursive: true });
    expect(await baseline()).toBe("finance-zero 1");
  });
});
