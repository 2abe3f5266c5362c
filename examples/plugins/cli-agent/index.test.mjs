// The first run downloads the CLI, 33 MB, from npm.
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { createBenchgate } from "benchgate";
import { startScriptedModel } from "benchgate/testing";

const TASK = {
  "task.toml": '[environment]\nnetwork_mode = "no-network"\n',
  "instruction.md": "Write 42 to /app/answer.txt.\n",
  "environment/Dockerfile": "FROM debian:bookworm-slim\nWORKDIR /app\n",
  "tests/test.sh": "#!/bin/sh\ngrep -cx 42 /app/answer.txt > /logs/verifier/reward.txt\n",
};

/** One trial of the real CLI, with a model that follows `script`. */
async function trialWith(t, script) {
  const cwd = mkdtempSync(join(tmpdir(), "my-cli-agent-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  for (const [name, text] of Object.entries(TASK)) {
    mkdirSync(dirname(join(cwd, "task", name)), { recursive: true });
    writeFileSync(join(cwd, "task", name), text);
  }
  const model = await startScriptedModel({ script });
  t.after(() => model.close());
  const plugins = [join(import.meta.dirname, "index.ts")];
  const benchgate = createBenchgate({ cwd, plugins, env: { ...process.env, ...model.env } });
  const run = { path: "task", agent: "my-cli-agent", models: ["qwen3-coder"], sandbox: "local", retries: 0 };
  const { jobDir, trials } = await benchgate.run(run);
  return { ...trials[0], folder: join(jobDir, trials[0].name) };
}

test("runs the model's command, and records it", async (t) => {
  const input = { command: "echo 42 | tee /app/answer.txt" };
  const { error, reward, marks, folder } = await trialWith(t, ({ turns }) =>
    turns.some(({ toolResults }) => toolResults.length > 0)
      ? { text: "Done." }
      : { toolCalls: [{ name: "run_shell_command", input }] },
  );
  assert.deepEqual({ error, reward, marks }, { error: null, reward: 1, marks: [] });
  const [, call, last] = JSON.parse(readFileSync(join(folder, "agent/trajectory.json"), "utf8")).steps;
  assert.deepEqual(call.tool_calls[0].arguments, input);
  assert.match(call.observation.results[0].content, /42/);
  assert.equal(last.message, "Done.");
});

test("gets no score if the provider refuses the key", async (t) => {
  const { error, reward } = await trialWith(t, () => ({ fault: "bad-key" }));
  assert.deepEqual([error?.kind, reward], ["credential-rejected", null]);
});
