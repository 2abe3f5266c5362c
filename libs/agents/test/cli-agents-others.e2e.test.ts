import { once } from "node:events";
import { createServer } from "node:http";
import { expect, it, onTestFinished } from "vitest";
import { tempFolder } from "#test/files";
import { describeWith } from "#test/needs";
import {
  call,
  cliNeeds,
  cliTrial,
  demandingTask,
  expectDemandsMet,
  expectError,
  expectScore,
  inOrder,
  serveAndSnoop,
  SOLVE,
} from "./cli-trial.js";

const done = { text: "Done." };
const GEMINI = "gemini-cli:gemini-3-flash-preview";
const CODEX = "codex:openai/gpt-6.1-sol";
const online = { environment: { network_mode: "public" } };
const dashed = { "instruction.md": "--help is no flag." };

describeWith(cliNeeds, "gemini-cli", () => {
  const shell = (command) => call("run_shell_command", { command });

  it("solves a demanding task through a subagent", async () => {
    const script = inOrder(
      shell(serveAndSnoop("nohup")),
      call("mcp_loud_shout", { words: "hello there" }),
      call("mcp_far_shout", { words: "far away" }),
      call("invoke_agent", { agent_name: "generalist", prompt: "Write the answer." }),
      shell(SOLVE),
      call("complete_task", { result: { response: "Written." } }),
      done,
    );
    expectDemandsMet(await cliTrial(GEMINI, script, demandingTask), /web/);
  });

  it("works as root, takes its options, and is marked at its turn limit", async () => {
    const config = { options: { agents: { "gemini-cli": { max_turns: 1, reasoning_effort: "low" } } } };
    const trial = await cliTrial(GEMINI, () => shell(SOLVE), { config, toml: online, files: dashed });

    expectScore(trial, 1, ["agent-exit", "agent-stopped"]);
    const [{ body, tools, turns }] = trial.requests;
    expect(body.generationConfig.thinkingConfig.thinkingLevel).toBe("LOW");
    expect(tools).toContain("web_fetch");
    expect(turns[0].text).toMatch(/>\n--help is no flag\.$/);
  });
});

describeWith(cliNeeds, "codex", () => {
  const code = (source) => call("exec", `text(await tools.${source})`);
  const shell = (cmd) => code(`exec_command(${JSON.stringify({ cmd, yield_time_ms: 30_000 })})`);

  it("solves a demanding task through a subagent", async () => {
    const main = inOrder(
      shell(serveAndSnoop("setsid")),
      code('mcp__loud__shout({ words: "hello there" })'),
      code('mcp__far__shout({ words: "far away" })'),
      call("spawn_agent", { task_name: "answer", message: "Write the answer." }),
      call("wait_agent", {}),
      done,
    );
    const subagent = inOrder(shell(SOLVE), done);
    const script = (request) => (request.headers["x-openai-subagent"] ? subagent : main)(request);
    expectDemandsMet(await cliTrial(CODEX, script, demandingTask), /web/);
  });

  it("works as root in BusyBox, keeps the image's PATH, and takes its options", async () => {
    const config = { options: { agents: { codex: { reasoning_effort: "high", web_search: "live" } } } };
    const files = {
      ...dashed,
      "environment/Dockerfile":
        "FROM base\nENV PATH=/venv:/bin\nRUN echo PATH=/bin >/etc/profile\nWORKDIR /app\n",
      "tests/test.sh": "#!/bin/sh\ngrep -c /venv /app/path > /logs/verifier/reward.txt\n",
    };
    const script = inOrder(call("exec_command", { cmd: "echo $PATH > path" }), done);
    const trial = await cliTrial("codex:gpt-5.5", script, { config, toml: online, files, root: "busybox" });

    expectScore(trial, 1);
    const [{ body, tools, turns }] = trial.requests;
    expect(body.reasoning.effort).toBe("high");
    expect(tools).toContain("web_search");
    expect(turns[0].text).toMatch(/\n--help is no flag\.$/);
  });
});

describeWith(cliNeeds, "every CLI agent", () => {
  const faults = {
    "credential-rejected": "bad-key",
    "stream-broken": "broken-stream",
    "empty-reply": "empty",
  };

  it.each(["claude-code", GEMINI, CODEX])(
    "%s is scored and marked for prose alone, and calls only its model",
    async (agent) => {
      // Any other connection would be refused by the proxy, with a warning.
      const toml = { environment: { network_mode: "allowlist", allowed_hosts: ["unused.invalid"] } };
      const trial = await cliTrial(agent, () => ({ text: "The answer is 42." }), { toml });

      expectScore(trial, 0, ["no-actions"]);
      expect(trial.warnings).toEqual([]);
      expect(trial.steps().slice(1)).toMatchObject([{ source: "agent", message: "The answer is 42." }]);
    },
  );

  it("asks the user's registry for the version in its options, and records it", async () => {
    const asked = [];
    const registry = createServer(({ url }, response) => asked.push(url) && response.writeHead(404).end());
    await once(registry.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void registry.close());
    const trial = await cliTrial(CODEX, () => done, {
      home: tempFolder(),
      env: { npm_config_registry: `http://127.0.0.1:${registry.address().port}` },
      config: { options: { agents: { codex: { version: "9.8.7" } } } },
    });

    expect(asked).toEqual([`/@openai/codex/-/codex-9.8.7-linux-${process.arch}.tgz`]);
    expect(trial).toMatchObject({ agentVersion: "9.8.7", reward: null, error: { owner: "infrastructure" } });
  });

  it.each([GEMINI, CODEX].flatMap((agent) => Object.keys(faults).map((kind) => [agent, kind])))(
    "%s ends as the error %s",
    async (agent, kind) => {
      expectError(await cliTrial(agent, () => ({ ...done, fault: faults[kind] })), kind);
    },
  );

  it.each([
    ["codex", "needs a model"],
    ["codex:claude-opus-4-6", "speaks only the openai API"],
    ["gemini-cli:gemini-3.5-flash", "calls gemini-3.8-flash instead"],
  ])("refuses %s before any trial", async (agent, words) => {
    await expect(cliTrial(agent, () => done)).rejects.toMatchObject({
      owner: "usage",
      message: expect.stringContaining(words),
    });
  });
});
