import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { tempFolder } from "#test/files";
import { NEEDS, open, scripted } from "../../test/gateway.js";
import { tariffOf } from "./prices.js";

const LOCAL = "http://127.0.0.1:8000";
const unlimited = { usd: null, tokens: null };

test.each([
  ["anthropic", "claude-opus-4-1-20250805", LOCAL, [15, 75, false]],
  ["anthropic", "claude-unlisted-9", "https://api.anthropic.com", [10, 50, true]],
  ["anthropic", "claude-unlisted-9", LOCAL, [10, 50, true]],
  ["gemini", "gemini-99-pro", LOCAL, [4, 20, true]],
  ["openai", "anthropic/claude-opus-4.6", "https://openrouter.ai", [5, 25, false]],
  ["openai", "deepseek-chat", "https://api.deepseek.com", [expect.any(Number), expect.any(Number), false]],
  ["openai", "unlisted", "https://models.example.com", [10, 50, true]],
  ["openai", "gpt-oss-120b", LOCAL, null],
  ["openai", "google/gemma-3-27b-it", "http://[::1]:8000", null],
  ["openai", "Qwen/Qwen3-8B", "http://gpu-box:8000", null],
  ["openai", "llama3", "http://192.168.1.9:11434", null],
] as const)("%s: %s at %s", async (api, model, origin, expected) => {
  const tariff = await tariffOf(model, { prices: {}, needs: NEEDS[api] }, origin, new Date("2026-12-31"));
  expect(tariff && [tariff.ratesAt(1).input, tariff.ratesAt(1).output, tariff.estimated]).toEqual(expected);
});

test("a price follows the date", async () => {
  const grant = { prices: {}, needs: NEEDS.gemini };
  const on = async (day) =>
    (await tariffOf("gemini-3.8-flash", grant, LOCAL, new Date(day))).ratesAt(1).input;
  expect([await on("2026-12-30"), await on("2027-01-02")]).toEqual([0.75, 1.5]);
});

const CLAUDE_IDS =
  `fable-5 fable-5-1 fable-5-2 haiku-4-5 haiku-4-5-20251001 haiku-5-5 mythos-5 mythos-5-1 mythos-5-2
  opus-4-5 opus-4-5-20251101 opus-4-6 opus-4-7 opus-4-8 opus-5 opus-5-5 opus-5-6 sonnet-4-6 sonnet-5 sonnet-5-5
  sonnet-5-6`.split(/\s+/);

test.each(CLAUDE_IDS)("runUsd: 50 holds for claude-%s", async (id) => {
  const model = `claude-${id}`;
  const { env } = await scripted({ text: "Hi", usage: { inputTokens: 1000, outputTokens: 4_000_000 } });
  const { ask, session } = await open("anthropic", env, {
    needs: { ...NEEDS.anthropic, model },
    budgets: { trial: unlimited, run: { usd: 50, tokens: null } },
  });
  let requests = 0;
  while (requests < 50 && (await ask({ model, max_tokens: 4_000_000 })).status === 200) requests++;
  expect(session.failure()).toMatchObject({
    kind: "budget-spent",
    message: expect.stringContaining("runUsd"),
  });
  expect((await session.close()).costUsd).toBeLessThanOrEqual(50);
});

describe("a trial's budget of $2, with room for two replies", () => {
  const reply = { text: "A reply of some length, to be broken in two.", usage: { outputTokens: 600 } };
  const prices = { [NEEDS.anthropic.model]: { input: 0, output: 1000 } };
  const budgets = { trial: { usd: 2, tokens: null }, run: unlimited };

  test.each([
    ["is the agent's result if it spent it", [reply], 0, 0, null],
    ["also in earlier steps", [reply], 1.5, 1.5, null],
    ["is an error if an earlier try spent it", [reply], 0.9, 0, "budget-spent"],
    [
      "is an error if it went on broken replies",
      [{ ...reply, fault: "broken-stream" }],
      0,
      0,
      "budget-spent",
    ],
  ] as const)("%s", async (_, replies, usd, inEarlierSteps, error) => {
    const ledger = join(tempFolder(), "spending.jsonl");
    const amount = `"usd":${usd},"tokens":0`;
    appendFileSync(
      ledger,
      `{"reserve":"a","trial":"trial","holder":"a",${amount}}\n{"settle":"a",${amount}}\n`,
    );
    const spentInEarlierSteps = { usd: inEarlierSteps, tokens: 0 };
    const { env } = await scripted(...replies);
    const { ask, session } = await open("anthropic", env, { ledger, prices, budgets, spentInEarlierSteps });
    while (!session.failed.aborted) await ask();
    expect(session.failure()?.kind ?? null).toBe(error);
    expect(session.marks().map(({ kind }) => kind)).toEqual(error ? [] : ["budget-spent"]);
  });
});
