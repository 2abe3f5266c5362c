import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { aTrial } from "#test/results";
import { spendingOf, summarize } from "./summary.js";

const scored = (rewards, taskPath = "t") => rewards.map((reward) => aTrial({ reward, taskPath }));
const failed = (owner) =>
  aTrial({ taskPath: "t", status: "error", reward: null, error: { kind: "k", owner, message: "" } });

describe("a summary", () => {
  it("leaves our errors out of every mean, and shows the task's as 0 apart", () => {
    expect(summarize([...scored([1, 0.5]), failed("infrastructure"), failed("task")])).toMatchObject([
      { total: 4, scored: 2, mean: 0.75, meanWithTaskErrors: 0.5 },
    ]);
    expect(summarize([failed("infrastructure")])).toMatchObject([
      { mean: null, meanWithTaskErrors: null, interval: null, passAtK: {} },
    ]);
  });

  it("weighs each task the same, however many of its attempts were scored", () => {
    const lost = aTrial({ ...failed("task"), taskPath: "b" });
    const [summary] = summarize([...scored([1, 1, 1, 1], "a"), ...scored([0], "b"), lost]);
    expect(summary).toMatchObject({ scored: 5, tasks: 2, mean: 0.5, meanWithTaskErrors: 0.5 });
    // As 3.2 trials, not 5.
    expect(summary.interval.map((end) => end.toFixed(3))).toEqual(["0.131", "0.869"]);
  });

  it("compares agents on the tasks that all have scored, leaving out an agent with no score", () => {
    const of = (agent, rewards) =>
      rewards.map((reward, n) =>
        aTrial({ ...(reward === null ? failed("infrastructure") : { reward }), agent, taskPath: `t${n}` }),
      );
    const trials = [...of("a", [1, 0, null, null]), ...of("b", [1, 0.5, 0, 0]), ...of("c", [null])];
    expect(summarize(trials).map(({ mean, common }) => [mean, common?.tasks, common?.mean])).toEqual([
      [0.5, 2, 0.5],
      [0.375, 2, 0.75],
      [null, undefined, undefined],
    ]);
  });

  it("gives the textbook Wilson interval", () => {
    const [{ interval }] = summarize(scored([1, 1, 1, 1, 1, 1, 1, 1, 0, 0]));
    expect(interval.map((end) => end.toFixed(4))).toEqual(["0.4902", "0.9433"]);
    expect(summarize(scored([0, 7]))[0].interval).toBeNull();
  });

  it("estimates pass@k for each task, at the attempts that all have", () => {
    // Of the six pairs of 1, 0, 0, 0, three hold the pass.
    const [{ passAtK }] = summarize([...scored([1, 0, 0, 0], "a"), ...scored([0.9, 0], "b")]);
    expect(passAtK).toEqual({ 1: 0.125, 2: 0.25 });
  });

  it("keeps the mean inside its interval, and the interval inside 0 to 1", () => {
    const rewards = fc.array(
      fc.integer({ min: 0, max: 8 }).map((n) => n / 8),
      { minLength: 2 },
    );
    fc.assert(
      fc.property(rewards, (values) => {
        const [{ mean, interval }] = summarize(scored(values));
        const ordered = [0, interval[0], mean, interval[1], 1];
        expect(ordered).toEqual(ordered.toSorted((a, b) => a - b));
      }),
      { seed: 1 },
    );
  });

  it("does not add up a cost of which a part is unknown", () => {
    const usage = { requests: 1, inputTokens: 5, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 2 };
    const [priced, unpriced] = [aTrial({ usage, costUsd: 0.5 }), aTrial({ usage, costUsd: null })];
    expect(spendingOf([priced, priced, aTrial()])).toMatchObject({ costUsd: 1, usage: { inputTokens: 10 } });
    expect(spendingOf([priced, unpriced]).costUsd).toBeNull();
  });
});
