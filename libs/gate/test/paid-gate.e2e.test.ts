import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { startScriptedModel } from "@benchgate/testing";
import { downloads, shareDownloads } from "#test/downloads";
import { LEAST_AUDIT, taskFiles, tempFolder } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, engine, namespaces } from "#test/needs";
import { withoutAudit } from "./without-audit.js";

const task = (name, changes = {}) => taskFiles(changes, `tasks/${name}`);
const answering = (n) => ({ text: `\`\`\`python\nopen("/app/answer.txt", "w").write("${n}")\n\`\`\`` });
const withPython = `images: { "${process.env.BENCHGATE_TEST_IMAGE}": { root: "${process.env.BENCHGATE_TEST_ROOTS}/debian" } }`;

/** A benchgate whose model answers by `script`, and that has only the named keys. */
async function setUp(script, keys = ["GEMINI_API_KEY"], more = {}) {
  const model = await startScriptedModel({ script });
  onTestFinished(() => model.close());
  const given = Object.entries(model.env).filter(([name]) => name.endsWith("_URL") || keys.includes(name));
  const cwd = tempFolder();
  const env = { ...process.env, ...Object.fromEntries(given), ...more };
  const benchgate = createBenchgate({ cwd, env, home: shareDownloads(join(cwd, "home")) });
  function gate(change, { yaml = "", audited = false, ...options } = {}) {
    const text = `retries: 0\n${withPython}\n${yaml}`;
    const upstream = makeUpstream({ "benchgate.yaml": audited ? LEAST_AUDIT + text : withoutAudit(text) });
    upstream.openPullRequest(1, change);
    return benchgate.gate({ repo: upstream.path, pr: 1, sandbox: "local", ...options });
  }
  return { model, benchgate, gate };
}

const outcomes = ({ trials }) => trials.map(({ agent, reward, status }) => `${agent} ${reward ?? status}`);

describeWith([namespaces, engine, downloads], "a gate's paid stages", () => {
  it("runs the six default stages, and adds up tokens and cost", async () => {
    const { gate } = await setUp(
      ({ api, model, turns, tools }) => {
        if (api === "gemini") return answering(41);
        const solves = model.includes("opus") && tools.includes("Bash") && turns.length === 1;
        return solves
          ? { toolCalls: [{ name: "Bash", input: { command: "echo 42 > /app/answer.txt" } }] }
          : { text: "Done." };
      },
      ["GEMINI_API_KEY", "ANTHROPIC_API_KEY"],
    );
    const result = await gate(task("t"), { audited: true });
    expect(result.tasks[0].trials.map(({ agent, model, reward }) => [agent, model, reward])).toEqual([
      ["oracle", null, 1],
      ["nop", null, 0],
      ["finance-zero", "gemini-3-flash-preview", 0],
      ["claude-code", "claude-opus-4-6", 1],
      ["claude-code", "claude-haiku-4-5-20251001", 0],
    ]);
    expect(result).toMatchObject({ verdict: "pass", difficultyMeasured: true, tasks: [{ findings: [] }] });
    const costs = result.tasks[0].trials.slice(2).map(({ costUsd }) => costUsd);
    expect(Math.min(...costs)).toBeGreaterThan(0);
    expect(result.costUsd).toBeCloseTo(costs[0] + costs[1] + costs[2], 10);
  });

  it("calls no model for a task whose oracle is broken", async () => {
    const { gate, model } = await setUp(() => answering(42), ["GEMINI_API_KEY", "ANTHROPIC_API_KEY"]);
    const result = await gate(task("t", { "solution/solve.sh": "#!/bin/sh\n" }));
    expect([result.verdict, outcomes(result.tasks[0]), model.requests]).toEqual([
      "fail",
      ["oracle 0", "nop 0"],
      [],
    ]);
  });

  it("warns that a task the baseline passes may be too easy, or fails it by setting", async () => {
    const { gate } = await setUp(() => answering(42));
    const finding = { rule: "too-easy", message: expect.stringContaining("may be too easy") };
    expect(await gate(task("t"))).toMatchObject({
      verdict: "pass",
      tasks: [{ findings: [{ ...finding, severity: "warning" }] }],
    });
    expect(await gate(task("t"), { yaml: "gate: { tooEasy: error }" })).toMatchObject({
      verdict: "fail",
      tasks: [{ findings: [finding] }],
    });
  });

  it("judges the baseline by its mean over several attempts, within the cap", async () => {
    let calls = 0;
    const { gate } = await setUp(() => answering(calls++ === 0 ? 42 : 0));
    const result = await gate(task("t"), { agents: ["one-shot"], attempts: 2 });
    expect(result.summaries.at(-1)).toMatchObject({
      agent: "finance-zero",
      mean: 0.5,
      passAtK: { 1: 0.5, 2: 1 },
    });
    expect(result.tasks[0].findings).toEqual([]);
    expect((await gate(task("t"), { attempts: 6 })).error).toMatchObject({ owner: "usage" });
  });

  it("skips a default agent that has no key, but cannot judge without one that was asked for", async () => {
    const { gate } = await setUp(() => answering(0), []);
    const skipped = await gate(task("t"));
    expect(skipped).toMatchObject({ verdict: "pass", difficultyMeasured: false });
    expect(skipped.notices.join()).toMatch(/GEMINI_API_KEY is not set.*ANTHROPIC_API_KEY/);
    const error = { kind: "credential-missing", message: expect.stringContaining("GEMINI_API_KEY") };
    expect(await gate(task("t"), { agents: ["finance-zero"] })).toMatchObject({
      verdict: "error",
      tasks: [{ error }],
    });
    expect(await gate(task("t"), { yaml: "gate: { tooEasy: error }" })).toMatchObject({
      verdict: "error",
      tasks: [{ error }],
    });
  });

  it("takes no failure of the provider as evidence that a task is hard", async () => {
    const { gate } = await setUp(() => ({ fault: "bad-key" }));
    const result = await gate(task("t"));
    expect(result).toMatchObject({
      verdict: "error",
      difficultyMeasured: false,
      tasks: [{ error: { kind: "credential-rejected" } }],
    });
    expect(result.summaries.find(({ agent }) => agent === "finance-zero").mean).toBeNull();
  });

  it("has a budget by default, and refuses to pass credentials", async () => {
    const { gate, model } = await setUp(() => answering(0));
    const dear = await gate(task("t"), {
      yaml: "prices: { gemini-3-flash-preview: { input: 1, output: 100000 } }",
    });
    expect(dear.tasks[0].error).toMatchObject({ kind: "budget-spent" });
    expect((await gate(task("t"), { yaml: "passCredentials: true" })).error.message).toContain(
      "passCredentials",
    );
    expect(model.requests).toEqual([]);
  });

  it("gives more than five tasks only the free stages, until they are named or confirmed", async () => {
    const { gate, model } = await setUp(() => answering(0));
    const six = Object.assign({}, ...[1, 2, 3, 4, 5, 6].map((n) => task(`t${n}`)));
    const held = await gate(six);
    expect([held.verdict, held.difficultyMeasured, model.requests.length]).toEqual(["pass", false, 0]);
    expect(held.notices.join()).toContain("--confirm");

    const named = await gate(six, { tasks: ["t2"], agents: ["finance-zero"] });
    expect(named.tasks.map((gated) => outcomes(gated)[2].split(" ")[1])).toEqual([
      "skipped",
      "0",
      "skipped",
      "skipped",
      "skipped",
      "skipped",
    ]);
    expect((await gate(six, { confirm: true, agents: ["finance-zero"] })).difficultyMeasured).toBe(true);
    expect((await gate(six, { tasks: ["t7"] })).error).toMatchObject({ kind: "unknown-task" });
  });
});

describe("doctor", () => {
  const find = ({ diagnoses }, subject) => diagnoses.find((diagnosis) => diagnosis.subject === subject);

  it("says which credential wins and which is missing, and shows no value", async () => {
    const { benchgate } = await setUp(() => ({}), ["ANTHROPIC_API_KEY"], {
      CLAUDE_CODE_OAUTH_TOKEN: "made-up-token",
    });
    const result = await benchgate.doctor();
    expect(find(result, "git").status).toBe("ok");
    expect(find(result, "claude-code").message).toMatch(
      /uses ANTHROPIC_API_KEY.*wins over CLAUDE_CODE_OAUTH_TOKEN/,
    );
    expect(find(result, "finance-zero")).toMatchObject({
      status: "warning",
      message: expect.stringContaining("GEMINI_API_KEY"),
    });
    expect(find(result, "CLAUDE_CODE_OAUTH_TOKEN").message).toContain("overrides an interactive login");
    expect(JSON.stringify(result)).not.toMatch(/made-up-token|not-a-secret/);
  });

  it("reports a missing git, a dead engine and a broken configuration together", async () => {
    const cwd = tempFolder({ "benchgate.yaml": "sandbx: docker\n" });
    const env = { PATH: cwd, HOME: cwd, DOCKER_HOST: "unix:///nonexistent/engine.sock" };
    const { ok, diagnoses } = await createBenchgate({ cwd, env }).doctor({ sandbox: "docker" });
    expect([
      ok,
      ...diagnoses.filter(({ status }) => status === "error").map(({ subject }) => subject),
    ]).toEqual([false, "git", "configuration", "sandbox docker"]);
  });

  describeWith([namespaces, downloads], "with a model call", () => {
    it.each([
      [{ text: "ready" }, "ok", /got an answer from claude-haiku/],
      [{ fault: "bad-key" }, "error", /ANTHROPIC_API_KEY/],
    ])("makes it from a sandbox, and reports %j", async (reply, status, message) => {
      const { benchgate } = await setUp(() => reply, ["ANTHROPIC_API_KEY"]);
      const result = await benchgate.doctor({
        sandbox: "local",
        call: "claude-code:claude-haiku-4-5-20251001",
      });
      expect(find(result, "model call")).toMatchObject({ status, message: expect.stringMatching(message) });
    });
  });
});
