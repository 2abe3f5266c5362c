import { createBenchgate, defineAgent, definePlugin } from "@benchgate/platform";
import { startScriptedModel } from "@benchgate/testing";
import { onTestFinished } from "vitest";
import { tempFolder } from "./files.js";

/** The agent `relay` asks its model once, and runs the reply as a command. `reply` gets the instruction. */
export async function withRelay(files, reply, env = {}) {
  const sandboxes = [];
  const usage = { inputTokens: 1000, outputTokens: 10 };
  const model = await startScriptedModel({ script: ({ turns }) => ({ text: reply(turns[0].text), usage }) });
  onTestFinished(() => model.close());
  async function run({ task, access, sandbox, record }) {
    sandboxes.push(sandbox);
    const response = await fetch(`${await access.hostUrl()}/v1/messages`, {
      method: "POST",
      headers: {
        "x-api-key": access.key,
        "anthropic-version": "2023-06-01",
        "content-type": "application/json",
      },
      body: JSON.stringify({
        model: access.model,
        max_tokens: 20,
        messages: [{ role: "user", content: task.instruction }],
      }),
    });
    const command = (await response.json()).content?.[0].text ?? "true";
    record({ source: "agent", message: command });
    await sandbox.exec({ command: ["sh", "-c", command] });
    return { marks: [] };
  }
  const needs = (name) => ({
    api: "anthropic",
    model: name,
    backgroundModels: [],
    credentials: ["ANTHROPIC_API_KEY"],
  });
  const create = () => ({ version: "1", defaultModel: "made-up", needs, run });
  const agents = [defineAgent({ name: "relay", description: "Runs its model's reply", create })];
  const plugins = [definePlugin({ name: "relay", apiVersion: 1, agents })];
  const home = tempFolder();
  const options = { cwd: tempFolder(files), home, plugins, env: { ...process.env, ...model.env, ...env } };
  return { benchgate: createBenchgate(options), options, home, model, sandboxes };
}
