import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { startScriptedModel } from "@benchgate/testing";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith, harbor, namespaces, service } from "#test/needs";

const needs = [namespaces, service("root folders", "BENCHGATE_TEST_ROOTS")];
const KEY = "made-up-key-of-the-host";
const SOLUTION = 'open("answer.txt", "w").write("42")\nprint("wrote it")';
const answer = (code = SOLUTION) => ({ text: `Here it is.\n\n\`\`\`python\n${code}\n\`\`\`\n` });
const settings = (options) => ({ options: { agents: { "finance-zero": options } } });

/** Runs the baseline on one task. The model gives `replies` in order, and then repeats the last. */
async function trial(
  replies,
  { model = undefined, config = {}, files = {}, env = {}, root = "debian" } = {},
) {
  const times = [];
  const script = () => replies[Math.min(times.push(performance.now()), replies.length) - 1];
  const provider = await startScriptedModel({ script, key: KEY });
  onTestFinished(() => provider.close());
  const images = { base: { root: join(process.env.BENCHGATE_TEST_ROOTS, root) } };
  const cwd = tempFolder({
    ...taskFiles({ "environment/Dockerfile": "FROM base\nWORKDIR /app\n", ...files }, "task"),
    "benchgate.yaml": JSON.stringify({ images, ...config }),
  });
  const benchgate = createBenchgate({ cwd, env: { ...process.env, ...provider.env, ...env } });
  const models = model && [model];
  const { jobDir, trials } = await benchgate.run({
    path: "task",
    agent: "one-shot",
    models,
    sandbox: "local",
    retries: 0,
  });
  const path = (name) => join(jobDir, trials[0].name, "agent", name);
  const read = (name) => readFileSync(path(name), "utf8");
  const steps = () => JSON.parse(read("trajectory.json")).steps;
  return { ...trials[0], requests: provider.requests, times, path, read, steps };
}

function expectError(result, kind, words = "") {
  expect(result).toMatchObject({
    status: "error",
    reward: null,
    error: { kind, owner: "infrastructure", message: expect.stringContaining(words) },
  });
  expect(existsSync(result.path("finance-zero.py"))).toBe(false);
}

const usage = { inputTokens: 1000, cacheReadTokens: 200, outputTokens: 500, thinkingTokens: 300 };
const price = { input: 2, output: 10, cacheRead: 0.5 };

const apis = [
  {
    api: "gemini",
    name: "gemini-3-flash-preview",
    variable: "GEMINI_API_KEY",
    body: { generationConfig: { temperature: 0, maxOutputTokens: 36_864 } },
  },
  {
    api: "anthropic",
    model: "anthropic/claude-opus-4-6",
    name: "claude-opus-4-6",
    variable: "ANTHROPIC_API_KEY",
    body: { temperature: 0, max_tokens: 4096 },
  },
  {
    api: "openai",
    model: "Qwen/Qwen3-8B",
    name: "Qwen/Qwen3-8B",
    variable: "OPENAI_API_KEY",
    body: { temperature: 0, max_tokens: 4096 },
  },
];

describeWith(needs, "finance-zero", () => {
  describe.each(apis)("on $api", ({ api, model, name, variable, body }) => {
    const run = (replies, options?) => trial(replies, { model, ...options });

    it("solves a task with one call, and reports its usage and cost", async () => {
      const result = await run([{ ...answer(), thinking: "```python\ndraft()\n```", usage }], {
        config: { prices: { [name]: price } },
      });
      expect(result).toMatchObject({
        agent: "finance-zero",
        status: "scored",
        reward: 1,
        marks: [],
        usage: {
          requests: 1,
          inputTokens: 1000,
          cacheReadTokens: 200,
          cacheWriteTokens: 0,
          outputTokens: 500,
        },
      });
      expect(result.costUsd).toBeCloseTo((800 * 2 + 200 * 0.5 + 500 * 10) / 1e6, 9);
      expect(result.requests).toMatchObject([
        {
          api,
          model: name,
          system: expect.stringContaining("one self-contained Python script"),
          turns: [{ role: "user", text: expect.stringContaining("Write 42 to /app/answer.txt.") }],
          tools: [],
          body,
        },
      ]);
      expect(result.read("finance-zero.py")).toBe(`${SOLUTION}\n`);
      expect(result.read("finance-zero.txt")).toBe("wrote it\n");
      expect(result.steps().at(-1)).toMatchObject({
        message: answer().text,
        metrics: { prompt_tokens: 1000, cached_tokens: 200, completion_tokens: 500 },
        observation: { results: [{ content: "wrote it\n" }] },
      });
    });

    it("waits as long as a 429 asks, and gets past a 5xx", async () => {
      const result = await run([
        { status: 429, retryAfterSec: 2 },
        { status: 503, retryAfterSec: 0 },
        answer(),
      ]);
      expect(result).toMatchObject({ reward: 1, requests: { length: 3 } });
      expect(result.times[1] - result.times[0]).toBeGreaterThan(1990);
    });

    it("names the variable of a rejected key, and does not try again", async () => {
      const result = await run([answer()], { env: { [variable]: "another-made-up-key" } });
      expectError(result, "credential-rejected", variable);
      expect(result.requests).toHaveLength(1);
    });

    it.each([
      ["an empty balance", { fault: "no-balance" }, "balance-empty", variable],
      ["a 401", { status: 401 }, "credential-rejected", variable],
      ["a broken stream", { ...answer(), fault: "broken-stream" }, "stream-broken", ""],
      ["an error in the stream", { ...answer(), fault: "stream-error" }, "stream-broken", ""],
      ["an empty reply", { fault: "empty" }, "empty-reply", "gave no answer"],
    ])("ends %s as an error, with no second call", async (_what, reply, kind, words) => {
      const result = await run([reply]);
      expectError(result, kind, words);
      expect(result.requests).toHaveLength(1);
    });

    it.each([
      ["a reply cut off at the limit", { ...answer(), stop: "cut-off" }, "reply-cut-off"],
      ["thinking that uses up the limit", { thinking: "Hm.", stop: "cut-off" }, "reply-cut-off"],
      ["a reply blocked midway", { ...answer(), stop: "refused" }, "model-refused"],
      ["a safety block", { stop: "refused" }, "model-refused"],
    ])("scores %s 0 with a mark, and runs nothing", async (_what, reply, kind) => {
      expect(await run([reply])).toMatchObject({
        status: "scored",
        reward: 0,
        marks: [{ kind }, { kind: "no-actions" }],
        requests: { length: 1 },
      });
    });

    it("takes nothing from the variables that its SDK would read", async () => {
      onTestFinished(() => void vi.unstubAllEnvs());
      const decoy = await startScriptedModel({ script: () => ({ text: "pass" }) });
      onTestFinished(() => decoy.close());
      const variables = {
        ...decoy.env,
        ANTHROPIC_CUSTOM_HEADERS: "x-api-key: decoy",
        OPENAI_CUSTOM_HEADERS: "Authorization: Bearer decoy",
        GOOGLE_API_KEY: "decoy",
        GOOGLE_GENAI_USE_VERTEXAI: "true",
        GOOGLE_VERTEX_BASE_URL: decoy.url,
      };
      for (const [key, value] of Object.entries(variables)) vi.stubEnv(key, value);
      expect(await run([answer()])).toMatchObject({ reward: 1 });
      expect(decoy.requests).toEqual([]);
    });
  });

  it("gives up on a provider that asks for a wait of an hour", async () => {
    const result = await trial([{ status: 429, retryAfterSec: 3600 }]);
    expectError(result, "rate-limited");
    expect(result.requests).toHaveLength(1);
  });

  it("makes no call that the budget cannot cover", async () => {
    const result = await trial([answer()], { config: { budget: { trialUsd: 0.000_001 } } });
    expectError(result, "budget-spent");
    expect(result.requests).toEqual([]);
  });

  it("does not take Claude Code's OAuth token for a key", async () => {
    const env = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: KEY };
    expectError(
      await trial([answer()], { model: "claude-opus-4-6", env }),
      "credential-missing",
      "ANTHROPIC_API_KEY",
    );
  });

  it("scores a reply with an empty block 0, as no answer", async () => {
    expect(await trial([answer("")])).toMatchObject({ reward: 0, marks: [{ kind: "no-actions" }] });
  });

  const brief = { "task.toml": 'schema_version = "1.4"\n[agent]\ntimeout_sec = 4\n' };

  it("gives no score when the provider stays silent", async () => {
    expectError(await trial([{ fault: "stall" }], { files: brief }), "provider-failed");
  });

  it("scores a model that is still writing at the time limit, and keeps what came", async () => {
    const chunk = { choices: [{ index: 0, delta: { content: "import os" } }] };
    const server = createServer((_request, response) => {
      response.writeHead(200, { "content-type": "text/event-stream" });
      const writing = setInterval(() => response.write(`data: ${JSON.stringify(chunk)}\n\n`), 100);
      response.on("close", () => clearInterval(writing));
    });
    onTestFinished(() => server.close().closeAllConnections());
    await once(server.listen(0, "127.0.0.1"), "listening");
    const env = { OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1` };
    const result = await trial([], { model: "local", env, files: brief });
    expect(result).toMatchObject({ reward: 0, marks: [{ kind: "agent-timeout" }, { kind: "no-actions" }] });
    expect(result.steps().at(-1).message).toMatch(/^(import os)+$/);
  });

  it("sends OpenAI's reasoning models no temperature, and estimates an unknown price", async () => {
    const { requests, ...result } = await trial([answer()], { model: "openai/o99" });
    expect(result).toMatchObject({ reward: 1, costUsd: expect.any(Number), usage: { estimatedRequests: 1 } });
    expect(requests[0].body).toMatchObject({ max_completion_tokens: 36_864 });
    expect(Object.keys(requests[0].body)).not.toContain("temperature");
  });

  it("takes its prompt and limits from the settings", async () => {
    const config = settings({
      prompt: "Write Python.",
      answerTokens: 100,
      thinkingTokens: 20,
      temperature: 0.5,
    });
    expect((await trial([answer()], { config })).requests).toMatchObject([
      { system: "Write Python.", body: { generationConfig: { maxOutputTokens: 120, temperature: 0.5 } } },
    ]);
  });

  it("verifies a script that crashes, marks it, and asks for no other", async () => {
    const result = await trial([answer(`${SOLUTION}\n1 / 0`)]);
    expect(result).toMatchObject({ reward: 1, marks: [{ kind: "agent-exit" }], requests: { length: 1 } });
    expect(result.read("finance-zero.txt")).toContain("ZeroDivisionError");
  });

  it("verifies a script that runs out of time, and marks it", async () => {
    const result = await trial([answer("import time\ntime.sleep(600)")], {
      config: settings({ scriptTimeoutSec: 0.5 }),
    });
    expect(result).toMatchObject({ status: "scored", reward: 0, marks: [{ kind: "agent-timeout" }] });
  });

  it("scores a reply of prose 0", async () => {
    expect(await trial([{ text: "I would rather not." }])).toMatchObject({
      reward: 0,
      marks: [{ kind: "agent-exit" }],
    });
  });

  it("falls back to python, and works with no network", async () => {
    const files = {
      "task.toml": 'schema_version = "1.4"\n[environment]\nnetwork_mode = "no-network"\n',
      "environment/Dockerfile": "FROM base\nRUN mv /usr/bin/python3 /usr/bin/python\nWORKDIR /app\n",
    };
    expect(await trial([answer()], { files })).toMatchObject({ reward: 1 });
  });

  it("finds that an image has no Python before it calls the model", async () => {
    expect(await trial([answer()], { root: "busybox" })).toMatchObject({
      reward: null,
      error: { kind: "python-missing", owner: "task" },
      requests: [],
    });
  });
});

describeWith([...needs, harbor], "finance-zero's trajectory", () => {
  it("passes Harbor's validator, whole or cut short", async () => {
    const results = [
      await trial([{ ...answer(), thinking: "Hm." }]),
      await trial([{ ...answer(), stop: "cut-off" }]),
      await trial([{ status: 401 }]),
    ];
    const script = `import sys
from harbor.utils.trajectory_validator import TrajectoryValidator
for path in sys.argv[1:]:
    validator = TrajectoryValidator()
    print(validator.validate(path), validator.errors)`;
    const paths = results.map(({ path }) => path("trajectory.json"));
    const python = join(process.env.BENCHGATE_TEST_HARBOR, "bin/python");
    expect(execFileSync(python, ["-c", script, ...paths], { encoding: "utf8" })).toBe("True []\n".repeat(3));
    expect(results.map(({ steps }) => steps().at(-1).message)).toEqual([answer().text, answer().text, ""]);
  });
});
