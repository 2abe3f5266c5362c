import fc from "fast-check";
import { expect, it } from "vitest";
import { combineScores, missedMinimum } from "./step-scores.js";

const eighths = fc.nat(8).map((count) => count / 8);
const score = fc.record({ reward: eighths, speed: eighths }, { requiredKeys: ["reward"] }).map((rewards) => ({
  ...{ name: "s", reward: rewards.reward, rewards },
  ...{ tests: null, failedTests: [], logTail: "", warnings: [] },
}));
const scores = fc.array(score, { minLength: 1, maxLength: 6 });
const taskOf = (rewardStrategy, length) => ({ rewardStrategy, steps: Array(length).fill({ name: "s" }) });
const holds = (property) => fc.assert(property, { seed: 1, numRuns: 200 });

it("mean averages the steps that ran, counts a missing key as 0, and warns of both", () =>
  holds(
    fc.property(scores, fc.nat(2), fc.constantFrom(null, "speed"), (ran, left, rewardKey) => {
      const result = combineScores(taskOf("mean", ran.length + left), ran, left ? "Why." : null, rewardKey);
      const key = rewardKey && ran.some(({ rewards }) => rewardKey in rewards) ? rewardKey : "reward";
      const values = ran.map(({ rewards }) => rewards[key]);
      expect(result.reward * ran.length).toBeCloseTo(
        values.reduce((sum, value = 0) => sum + value, 0),
        10,
      );
      expect(result.rewards[key]).toBe(result.reward);
      expect(result.warnings.map(({ kind }) => kind)).toEqual([
        ...(values.includes(undefined) ? ["reward-key-missing"] : []),
        ...(left ? ["steps-not-run"] : []),
      ]);
    }),
  ));

it("final takes the last step that ran, whatever came before", () =>
  holds(
    fc.property(scores, (ran) => {
      const { reward, rewards } = combineScores(taskOf("final", ran.length), ran, null, null);
      expect([reward, rewards]).toEqual([ran.at(-1).reward, { ...ran.at(-1).rewards }]);
    }),
  ));

it("a step is the last exactly if a key is under its minimum or missing", () =>
  holds(
    fc.property(
      score,
      fc.record({ reward: eighths, speed: eighths }, { requiredKeys: [] }),
      (got, minReward) => {
        const reached = Object.keys(minReward).every((key) => got.rewards[key] >= minReward[key]);
        expect(missedMinimum({ name: "s", minReward }, got) === null).toBe(reached);
      },
    ),
  ));
