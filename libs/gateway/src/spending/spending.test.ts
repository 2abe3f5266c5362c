import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { tempFolder } from "#test/files";
import {
  answerWell,
  CALLS,
  deferred,
  delta,
  END,
  grantOf,
  NEEDS,
  open,
  provider,
  scripted,
  sse,
  START,
  streaming,
} from "../../test/gateway.js";
import { InputEstimator } from "./estimate.js";

const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 5 });
const limits = (trial = {}, run = {}) => ({
  trial: { usd: null, tokens: null, ...trial },
  run: { usd: null, tokens: null, ...run },
});
/** At this price a call reserves $1, and the scripted replies cost what their names say. */
const prices = { [NEEDS.anthropic.model]: { input: 0, output: 1000 } };
const costing = (usd: number) => ({ text: "Hi", usage: { outputTokens: usd * 1000 } });
const ledgerFile = () => join(tempFolder(), "spending.jsonl");

describe("cost", () => {
  const usage = { inputTokens: 300_000, cacheReadTokens: 100_000, outputTokens: 1000 };
  test.each([
    ["follows the long-context tier", "gpt-5.4", {}, 0.2 * 5 + 0.1 * 0.5 + 0.001 * 22.5],
    ["of a dated model is that of its name", "gpt-5.2-2025-12-11", {}, 0.2 * 1.75 + 0.1 * 0.175 + 0.001 * 14],
    ["follows a price that is set", "gpt-5.4", { "gpt-5.4": { input: 1, output: 2 } }, 0.302],
    ["is null with no price", "constructor", {}, null],
  ])("%s", async (_, model, prices, cost) => {
    const { ask, session } = await open("chat", (await scripted({ text: "Hi", usage })).env, {
      prices,
      needs: { ...NEEDS.openai, model },
    });
    await ask({ model });
    expect(await session.close()).toMatchObject({ usage, costUsd: cost && expect.closeTo(cost, 9) });
  });

  test("of a cache that lasts an hour is twice that of input", async () => {
    const usage = {
      input_tokens: 0,
      cache_creation_input_tokens: 3000,
      cache_creation: { ephemeral_1h_input_tokens: 1000 },
    };
    const { env } = await provider((response) =>
      streaming(response).end(sse({ ...START, message: { usage } }, ...END)),
    );
    const { ask, session } = await open("anthropic", env);
    await ask();
    expect((await session.close()).costUsd).toBeCloseTo((2000 * 6.25 + 1000 * 10 + 10 * 25) / 1e6, 9);
  });

  test("of a reply with no usage is its reservation", async () => {
    const { env } = await provider((response) =>
      streaming(response).end(sse(delta("Hi"), { type: "message_stop" })),
    );
    const { ask, session } = await open("anthropic", env, { prices });
    await ask();
    expect((await session.close()).costUsd).toBe(1);
  });

  test("of a stream that was cut counts a token for each byte that came", async () => {
    const sent = sse(START, delta("Hi"));
    const { ask, session } = await open(
      "anthropic",
      (await provider((response) => streaming(response).end(sent))).env,
    );
    await ask();
    expect((await session.close()).usage).toMatchObject({ inputTokens: 100, outputTokens: 1 + sent.length });
  });

  test("of a call that the agent left unanswered is its reservation", async () => {
    const { env, requests } = await scripted({ fault: "stall" });
    const { ask, session } = await open("anthropic", env, { prices });
    const asked = ask().catch(() => {});
    await eventually(() => expect(requests).toHaveLength(1));
    expect((await session.close()).costUsd).toBe(1);
    await asked;
  });
});

describe("the estimate of input", () => {
  const turn = (content) => ({ role: "user", content });
  const long = turn("é".repeat(200_000));

  test("is a token for each byte, but for what the provider has counted before", () => {
    const estimator = new InputEstimator();
    const first = estimator.estimate("m", { messages: [long] });
    expect(first.tokens).toBeGreaterThan(400_000);
    first.learn(100_000);
    const next = estimator.estimate("m", { messages: [long, turn("x".repeat(5000))] }).tokens;
    expect(next).toBeGreaterThan(105_000);
    expect(next).toBeLessThan(110_000);
    expect(estimator.estimate("m", { messages: [long, long] }).tokens).toBeGreaterThan(500_000);
    expect(estimator.estimate("other", { messages: [long] }).tokens).toBeGreaterThan(400_000);
  });

  test("does not take an image's bytes for text", () => {
    const image = { type: "image", source: { media_type: "image/png", data: "A".repeat(2e6) } };
    expect(new InputEstimator().estimate("m", { messages: [turn([image])] }).tokens).toBeLessThan(11_000);
  });
});

describe("budgets", () => {
  test.each([
    ["trialUsd", limits({ usd: 2 }), prices],
    ["runUsd", limits({}, { usd: 2 }), prices],
    ["trialTokens", limits({ usd: 0, tokens: 5000 }), {}],
    ["runTokens", limits({}, { usd: 0, tokens: 5000 }), {}],
  ])("%s stops a request before it leaves, and is named", async (setting, budgets, known) => {
    const { env, requests } = await scripted({ text: "Hi", usage: { inputTokens: 500, outputTokens: 600 } });
    const model = known === prices ? NEEDS.anthropic.model : "unpriced";
    const { ask, session } = await open("anthropic", env, {
      budgets,
      prices: known,
      needs: { ...NEEDS.anthropic, model },
    });
    const statuses = [];
    while (statuses.length < 3) statuses.push((await ask({ model })).status);
    expect([statuses, requests.length]).toEqual([[200, 200, 402], 2]);
    expect(session.failed.reason).toMatchObject({
      kind: "budget-spent",
      owner: "infrastructure",
      message: expect.stringContaining(`budget.${setting}`),
    });
  });

  test("several answers are reserved for several times", async () => {
    const { ask } = await open("chat", (await scripted({ text: "Hi" })).env, { budgets: limits({ usd: 1 }) });
    expect((await ask({ max_tokens: 10_000 })).status).toBe(200);
    expect((await ask({ max_tokens: 10_000, n: 8 })).status).toBe(402);
  });

  test("a retried trial keeps its spending, past a torn line, and another trial has its own", async () => {
    const { env } = await scripted(costing(0.6));
    const shared = { ledger: ledgerFile(), prices, budgets: limits({ usd: 1.5 }) };
    appendFileSync(shared.ledger, '{"reserve":"tor');
    const statuses = [];
    for (const trialId of ["a", "a", "b"]) {
      const { ask, session } = await open("anthropic", env, { ...shared, trialId });
      statuses.push((await ask()).status);
      await session.close();
    }
    expect(statuses).toEqual([200, 402, 200]);
  });

  test("a request waits for reservations in flight, and has no score if time runs out meanwhile", async () => {
    const slow = deferred();
    const { env, requests } = await scripted(slow.promise, costing(0.1));
    const shared = { ledger: ledgerFile(), prices, budgets: limits({}, { usd: 1.5 }) };
    const [a, b] = await Promise.all(
      ["a", "b"].map((trialId) => open("anthropic", env, { ...shared, trialId })),
    );
    const first = a.ask();
    await eventually(() => expect(requests).toHaveLength(1));
    const second = b.ask();
    await eventually(() => expect(b.session.failure()?.message).toContain("waited for room"));
    expect(requests).toHaveLength(1);
    slow.resolve(costing(0.1));
    expect([(await first).status, (await second).status, b.session.failure()]).toEqual([200, 200, null]);
  });
});

describe("across processes", () => {
  /** Starts a gateway in a process of its own, which makes `calls` at once and then ends. */
  function launcher() {
    const outfile = join(tempFolder(), "trial.cjs");
    const contents = `
      import { createLocks } from "@benchgate/git-runner";
      import { createGateway } from "../gateway.js";
      const { env, grant, call, calls } = JSON.parse(process.argv[2]);
      createGateway({ home: "", env, locks: createLocks() }).open(grant).then(async (session) => {
        const url = (await session.listen()) + call.path;
        const init = { method: "POST", body: JSON.stringify(call.body), headers: { "x-api-key": session.token } };
        await Promise.all(Array.from({ length: calls }, async () => (await fetch(url, init)).text()));
        await session.close();
      });`;
    const stdin = { contents, resolveDir: import.meta.dirname };
    buildSync({
      stdin,
      outfile,
      bundle: true,
      platform: "node",
      tsconfig: "tsconfig.base.json",
      logLevel: "error",
    });
    return (env, grant, calls) => {
      const task = JSON.stringify({
        env,
        grant: grantOf("anthropic", grant),
        call: CALLS.anthropic(true),
        calls,
      });
      const child = spawn(process.execPath, [outfile, task], { stdio: "inherit" });
      onTestFinished(() => void child.kill("SIGKILL"));
      return child;
    };
  }

  test("trials that race spend the run's budget exactly", async () => {
    const { env, requests } = await scripted(costing(1));
    const shared = { ledger: ledgerFile(), prices, budgets: limits({}, { usd: 50 }) };
    const launch = launcher();
    const exits = await Promise.all(
      ["a", "b", "c"].map((trialId) => once(launch(env, { ...shared, trialId }, 30), "exit")),
    );
    expect(exits.map(([code]) => code)).toEqual([0, 0, 0]);
    expect(requests).toHaveLength(50);
  });

  test("what a killed process had reserved counts as spent, and is not waited for", async () => {
    const { env, requests } = await provider((response, turn) => turn > 0 && answerWell(response));
    const shared = { ledger: ledgerFile(), prices, budgets: limits({}, { usd: 1.5 }) };
    const child = launcher()(env, { ...shared, trialId: "killed" }, 1);
    await eventually(() => expect(requests).toHaveLength(1));
    child.kill("SIGKILL");
    await once(child, "exit");

    const { ask, session } = await open("anthropic", env, shared);
    expect((await ask()).status).toBe(402);
    expect(session.failure()?.message).toContain("$1 spent");
    expect(readFileSync(shared.ledger, "utf8")).not.toContain(env.ANTHROPIC_API_KEY);
  });
});
