import { expect, it } from "vitest";
import { describeWith } from "#test/needs";
import {
  call,
  callsIn,
  cliNeeds,
  cliTrial,
  demandingTask,
  expectDemandsMet,
  expectError,
  expectScore,
  expectValidTrajectory,
  inOrder,
  KEY,
  serveAndSnoop,
  SOLVE,
} from "./cli-trial.js";

const claude = (replies, options = {}) => cliTrial("claude-code", inOrder(...replies), options);
const bash = (command) => call("Bash", { command });
const done = { text: "Done." };
const withOptions = (options) => ({ config: { options: { agents: { "claude-code": options } } } });
const oauth = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: KEY };

describeWith(cliNeeds, "claude-code", () => {
  it.each([
    ["docker", "an API key", {}],
    ["local", "an OAuth token", oauth],
  ])("solves a demanding task through a subagent on %s, with %s", async (sandbox, _credential, env) => {
    const trial = await claude(
      [
        bash(serveAndSnoop("nohup")),
        call("ToolSearch", { query: "select:mcp__loud__shout,mcp__far__shout,WebFetch,WebSearch" }),
        call("mcp__loud__shout", { words: "hello there" }),
        call("mcp__far__shout", { words: "far away" }),
        call("Agent", { description: "Answer", prompt: "Write the answer.", model: "haiku" }),
        bash(SOLVE),
        { text: "The subagent is done." },
        done,
      ],
      { ...demandingTask, sandbox, env },
    );

    expectDemandsMet(trial, /Web/);
    expect(trial.requests[2].tools.filter((name) => /^mcp|^Web/.test(name)).sort()).toEqual([
      "mcp__far__shout",
      "mcp__loud__shout",
    ]);
    expect(new Set(trial.requests.map(({ model }) => model))).toEqual(new Set(["claude-opus-4-6"]));
    expect(trial.steps().at(-2)).toMatchObject({ message: "The subagent is done.", extra: {} });
  });

  it.each([
    ["local", "x-api-key", { CLAUDE_CODE_OAUTH_TOKEN: "made-up-token-that-loses" }],
    ["docker", "authorization", oauth],
  ])("works as root on %s, through a 429 and a 529, with the key in %s", async (sandbox, header, env) => {
    const solve = { ...bash(`${SOLVE}; id -u`), thinking: "Easy.", text: "Writing." };
    const trial = await claude([{ status: 429, retryAfterSec: 0 }, { status: 529 }, solve, done], {
      sandbox,
      env,
      files: { "instruction.md": "--help is no flag." },
      toml: { environment: { env: { ANTHROPIC_API_KEY: "the-task's-own", ANTHROPIC_AUTH_TOKEN: "too" } } },
    });

    expectScore(trial, 1);
    expect(trial.requests).toHaveLength(4);
    expect(trial.requests[3].headers[header]).toContain(KEY);
    expect(trial.requests[0].turns[0].text).toContain("--help is no flag.");
    expect(trial.read("agent/claude-code.txt")).toContain(`"claude_code_version":"${trial.agentVersion}"`);
    expect(trial.steps().slice(1)).toMatchObject([
      { message: "Writing.", reasoning_content: "Easy.", observation: { results: [{ content: "0" }] } },
      { message: "Done.", model_name: "claude-opus-4-6" },
    ]);
  });

  it("passes its options on, offers web tools when online, and is marked at its turn limit", async () => {
    const options = {
      max_turns: 2,
      reasoning_effort: "low",
      append_system_prompt: "- Be terse.",
      disallowed_tools: "Edit",
    };
    const trial = await claude([call("ToolSearch", { query: "select:WebFetch" }), bash(SOLVE)], {
      ...withOptions(options),
      toml: { environment: { network_mode: "public" } },
    });

    expectScore(trial, 1, ["agent-exit", "agent-stopped"]);
    const { system, tools, body } = trial.requests.at(-1);
    expect(trial.requests).toHaveLength(2);
    expect(system).toContain("- Be terse.");
    expect(tools.filter((name) => ["Edit", "WebFetch"].includes(name))).toEqual(["WebFetch"]);
    expect(body.output_config).toMatchObject({ effort: "low" });
  });

  it("is scored and marked when the model refuses", async () => {
    const trial = await claude([{ text: "No.", stop: "refused" }]);
    expectScore(trial, 0, ["model-refused", "agent-exit", "agent-stopped", "no-actions"]);
  });

  it("is scored and marked when it crashes after real work", async () => {
    expectScore(await claude([bash(`${SOLVE}; kill -KILL $PPID`)]), 1, ["agent-exit"]);
  });

  it("is verified, marked and keeps its trajectory when time runs out in a subagent", async () => {
    const delegate = call("Agent", { description: "Answer", prompt: "Write the answer." });
    const trial = await claude([delegate, bash(`${SOLVE}; sleep 100`)], {
      toml: { agent: { timeout_sec: 20 } },
    });

    expectScore(trial, 1, ["agent-timeout"]);
    expect(callsIn(trial)).toMatchObject([{ name: "Agent" }, { name: "Bash", bySubagent: true }]);
    expectValidTrajectory(trial);
  });

  it.each([
    ["credential-rejected", [{ fault: "bad-key" }]],
    ["balance-empty", [bash(SOLVE), { fault: "no-balance" }]],
    ["stream-broken", [bash(SOLVE), { ...done, fault: "broken-stream" }]],
    ["empty-reply", [{ fault: "empty" }]],
  ])("ends as the error %s", async (kind, replies) => {
    // The CLI's own ten retries of a broken stream take minutes.
    const toml = { environment: { env: { CLAUDE_CODE_MAX_RETRIES: "1" } } };
    expectError(await claude(replies, { toml }), kind);
  });

  it("is verified as it stands when it has spent its budget, and keeps the steps so far", async () => {
    const dear = { ...bash(SOLVE), usage: { inputTokens: 1_000_000 } };
    const trial = await claude([dear, done], { config: { budget: { trialUsd: 4 } } });

    expectScore(trial, 1, ["budget-spent"]);
    expect(callsIn(trial)).toMatchObject([{ name: "Bash" }]);
  });

  it("ends as an error when it gives up on a provider that it calls itself", async () => {
    const options = { config: { passCredentials: true }, toml: { environment: { network_mode: "public" } } };
    expectError(await claude([{ fault: "no-balance" }], options), "model-unreached", "never got a reply");
    expectError(await claude([bash(SOLVE), { fault: "no-balance" }], options), "model-unreached", "gave up");
  });

  it("ends as an error where the image has no bash, or the CLI cannot start", async () => {
    expectError(await claude([done], { root: "busybox" }), "agent-setup-failed", "Install bash");

    const files = { "environment/Dockerfile": "FROM base\nRUN ln -s sh /bin/bash\n" };
    expectError(await claude([done], { root: "busybox", files }), "agent-setup-failed", "cannot start");
  });
});
