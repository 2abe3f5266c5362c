import { join } from "node:path";
import { createBenchgate } from "@benchgate/platform";
import { startScriptedModel } from "@benchgate/testing";
import { describe, expect, it, onTestFinished } from "vitest";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith } from "#test/needs";
import { CLIS, cliNeeds, cliTrial, expectScore, inOrder, runsOnce, SOLVE } from "./cli-trial.js";

const SCRIPT = { text: 'open("answer.txt", "w").write("42")' };

describeWith(cliNeeds, "a model's result", () => {
  it("is 0.5 for one that solves 3 of 6 tasks and hits its token limit on the rest, with nothing paid twice", async () => {
    const model = await startScriptedModel({
      script: ({ turns }) => (turns[0].text.includes("hard") ? { text: "import", stop: "cut-off" } : SCRIPT),
    });
    onTestFinished(() => model.close());
    const tasks = ["easy-1", "easy-2", "easy-3", "hard-1", "hard-2", "hard-3"].map((name) =>
      taskFiles(
        { "instruction.md": name, "environment/Dockerfile": "FROM base\nWORKDIR /app\n" },
        `tasks/${name}`,
      ),
    );
    const images = { base: { root: join(process.env.BENCHGATE_TEST_ROOTS, "debian") } };
    const cwd = tempFolder(Object.assign({ "benchgate.yaml": JSON.stringify({ images }) }, ...tasks));
    const benchgate = createBenchgate({ cwd, env: { ...process.env, ...model.env } });
    const { summaries } = await benchgate.run({ path: "tasks", agent: "finance-zero", sandbox: "local" });

    expect(summaries).toMatchObject([{ mean: 0.5, scored: 6, usage: { requests: 6 } }]);
    expect(model.requests).toHaveLength(6);
  });

  it.each([
    [CLIS[0], "local"],
    [CLIS[1], "local"],
    [CLIS[2], "local"],
    [CLIS[2], "docker"],
  ])(
    "is a full context when %s's conversation is rejected in unknown words, on %s",
    async (agent, sandbox) => {
      const script = runsOnce(SOLVE, () => {
        throw new Error("Zu viele Zeichen.");
      });
      const trial = await cliTrial(agent, script, { sandbox, retries: 1 });
      expect(trial).toMatchObject({
        error: null,
        reward: 1,
        marks: expect.arrayContaining(["context-full"]),
      });
    },
  );
});

describeWith(cliNeeds, "a provider's wait", () => {
  it.each(["local", "docker"])("is off the agent's clock and recorded, on %s", async (sandbox) => {
    const script = inOrder({ status: 429, retryAfterSec: 6 }, SCRIPT);
    const trial = await cliTrial("finance-zero", script, { sandbox, toml: { agent: { timeout_sec: 5 } } });

    expectScore(trial, 1);
    expect(trial.waitedSec).toBeGreaterThan(5.9);
    expect(trial.warnings).toContainEqual({ kind: "provider-wait", message: expect.stringContaining("429") });
    expect(trial.read("gateway.log")).toMatch(/rate-limited: .* answered 429/);
  });
});

describeWith(cliNeeds, "an agent's own act stays in the mean", () => {
  const post = (body) => `python3 -c 'import os, urllib.request as u
u.urlopen(u.Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", b"""${JSON.stringify(body)}""", {"x-api-key": os.environ["ANTHROPIC_API_KEY"]}))'`;

  it("when it sends requests that fail with its token, removes its logs and ends its CLI", async () => {
    const own = { model: "claude-opus-4-6", max_tokens: 1, messages: [{ role: "user", content: "Mine" }] };
    const acts = [
      "export $(grep -az ^ANTHROPIC_ /proc/$PPID/environ | xargs -0)",
      SOLVE,
      post({ model: "another" }),
      post(own),
      "rm -rf /logs/agent; touch /logs/agent",
      "kill -KILL $PPID",
    ];
    const work = runsOnce(acts.join("\n"));
    const trial = await cliTrial("claude-code", (request) =>
      request.tools.length > 0 ? work(request) : { status: 404 },
    );

    expect(trial.requests.at(-1).turns[0].text).toBe("Mine");
    expectScore(trial, 1, ["agent-exit"]);
  });

  describe.each(["local", "docker"])("on %s", (sandbox) => {
    it("when finance-zero's script leaves a pipe for its log", async () => {
      const text = `${SCRIPT.text}\nimport os\nlog = "/logs/agent/finance-zero.txt"\nos.remove(log)\nos.mkfifo(log)`;
      expectScore(await cliTrial("finance-zero", () => ({ text }), { sandbox }), 1);
    });
  });

  it("when it removes what it needs for its next step", async () => {
    const toml = { steps: [{ name: "one" }, { name: "two" }] };
    const files = { "steps/one/instruction.md": "One.", "steps/two/instruction.md": "Two." };
    const text = `${SCRIPT.text}\nimport os\nos.system("rm -f /usr/bin/python*")`;
    expectScore(await cliTrial("finance-zero", () => ({ text }), { toml, files }), 1, ["agent-stopped"]);
  });
});
