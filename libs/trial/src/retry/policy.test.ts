import { describe, expect, it, vi } from "vitest";
import { aTrial } from "#test/results";
import { defaultRetry, withRetries } from "./policy.js";

const usage = { requests: 1, inputTokens: 1, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 1 };
const failing = (owner, kind) =>
  aTrial({ status: "error", reward: null, error: { owner, kind, message: "" }, usage, costUsd: 2 });

async function runOne(outcomes) {
  const tryOnce = vi.fn(async () => outcomes[tryOnce.mock.calls.length - 1]);
  const retry = { ...defaultRetry({ retries: 1 }), minWaitSec: 0 };
  const trial = await withRetries(tryOnce, { retry, signal: new AbortController().signal, onEvent() {} });
  return { trial, tries: tryOnce.mock.calls.length };
}

describe("retries", () => {
  it("runs a trial again after a failure of ours, and counts what both tries cost", async () => {
    const outcomes = [failing("infrastructure", "engine-failed"), aTrial({ usage, costUsd: 1 })];
    expect(await runOne(outcomes)).toMatchObject({ trial: { reward: 1, costUsd: 3 }, tries: 2 });
  });

  it("gives up after the configured number", async () => {
    const down = failing("infrastructure", "engine-failed");
    expect(await runOne([down, down, aTrial()])).toMatchObject({ trial: { status: "error" }, tries: 2 });
  });

  it.each([
    ["a score of 0", aTrial({ reward: 0 })],
    ["the task's error", failing("task", "reward-missing")],
    ["a rejected key", failing("infrastructure", "credential-rejected")],
    ["a spent budget", failing("infrastructure", "budget-spent")],
  ])("does not repeat %s", async (_what, outcome) => {
    expect((await runOne([outcome, aTrial()])).tries).toBe(1);
  });
});
