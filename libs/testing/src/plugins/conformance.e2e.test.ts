import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { tempFolder } from "#test/files";
import { describeWith, namespaces, program } from "#test/needs";
import * as testing from "../index.js";

const { adapterConformance, agentConformance, checkConformance, verifierConformance } = testing;

function describeCases(title, cases, subject) {
  describe(title, () => {
    for (const { name, run } of cases) it(name, async () => run(await subject()));
  });
}

describeWith([namespaces, program("python3")], "built-ins conform", () => {
  describeCases("the agent oracle", agentConformance, () => ({ name: "oracle" }));
  describeCases("the agent finance-zero", agentConformance, async () => {
    const model = await testing.startScriptedModel({ script: () => ({ text: "```python\nprint(42)\n```" }) });
    onTestFinished(() => model.close());
    return { name: "finance-zero", env: model.env };
  });
  describeCases("the verifier test-script", verifierConformance, () => ({ name: "test-script" }));
  describeCases("the adapter humaneval", adapterConformance, () => {
    const problem = {
      task_id: "Own/0",
      prompt: 'def double(n):\n    """Twice n."""\n',
      entry_point: "double",
      canonical_solution: "    return n + n\n",
      test: "def check(f):\n    assert f(21) == 42\n",
    };
    return { name: "humaneval", source: join(tempFolder({ "p.jsonl": JSON.stringify(problem) }), "p.jsonl") };
  });
  describeCases("the check copy-missing", checkConformance, () => ({
    name: "copy-missing",
    flaw: { "environment/Dockerfile": "FROM debian:bookworm-slim\nCOPY absent.txt .\n" },
  }));
});

describeWith([namespaces], "the suites catch", () => {
  const score = (reward) => ({
    reward,
    rewards: { reward },
    tests: null,
    failedTests: [],
    logTail: "",
    warnings: [],
  });
  const exec = ({ sandbox }) => sandbox.exec({ command: ["true"] });
  const agent = (run) => ["agents", agentConformance, { version: "1", run }];
  const verifier = (verify) => ["verifiers", verifierConformance, { verify }];
  const benchmark = (more) => ({ version: "1", instances: ["a"], convert: async () => ({}), ...more });
  const adapter = (more) => ["adapters", adapterConformance, { open: async () => benchmark(more) }];
  const check = (run) => ["checks", checkConformance, { severity: "warning", run }];

  it.each([
    ["never turns", "did not end in that error", ...agent((context) => exec(context).catch(() => undefined))],
    [
      "commands fail",
      "not scored",
      ...agent(async (context) => expect((await exec(context)).exitCode).toBe(0)),
    ],
    [
      "never turns",
      "did not end in that error",
      ...verifier((context) => exec(context).catch(() => score(0))),
    ],
    ["gives the solution more", "and nop 1", ...verifier(async () => score(1))],
    ["each instance once", "listed twice", ...adapter({ instances: ["a", "a"] })],
    ["same files", "deep-equal", ...adapter({ convert: async () => ({ a: String(Math.random()) }) })],
    ["finds the flaw", "found nothing", ...check(async () => [])],
    ["does not load", "null", ...check(async ({ task }) => (task.name ? [] : []))],
  ])("a part that breaks %j", async (about, message, kind, cases, part) => {
    const plugin = {
      name: "bad",
      apiVersion: 1,
      [kind]: [{ name: "bad", description: "", create: () => part }],
    };
    const { run } = cases.find(({ name }) => name.includes(about));
    await expect(run({ plugin, name: "bad", flaw: {} })).rejects.toThrow(message);
  });
});
