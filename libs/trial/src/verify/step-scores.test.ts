import { expect, it } from "vitest";
import { combineScores, missedMinimum } from "./step-scores.js";

const score = (name, rewards, more = {}) => ({
  name,
  reward: rewards.reward ?? Object.values(rewards)[0],
  rewards,
  tests: null,
  failedTests: [],
  logTail: name,
  warnings: [],
  ...more,
});
const task = (rewardStrategy, ...names) => ({ rewardStrategy, steps: names.map((name) => ({ name })) });

it("averages each key, with 0 for one that a step lacks", () => {
  const scores = [score("a", { reward: 1, style: 0.5 }), score("b", { style: 1 })];
  expect(combineScores(task("mean", "a", "b"), scores, null, null)).toMatchObject({
    reward: 0.5,
    rewards: { reward: 0.5, style: 0.75 },
    warnings: [{ kind: "reward-key-missing" }],
  });
  expect(combineScores(task("mean", "a", "b"), scores, null, "style")).toMatchObject({
    reward: 0.75,
    warnings: [],
  });
});

it("adds up the tests of the steps that count", () => {
  const scores = [
    score("a", { reward: 0 }, { tests: { passed: 1, total: 2 }, failedTests: ["x"] }),
    score("b", { reward: 1 }, { tests: { passed: 3, total: 3 } }),
  ];
  expect(combineScores(task("mean", "a", "b"), scores, null, null)).toMatchObject({
    tests: { passed: 4, total: 5 },
    failedTests: ["a: x"],
    logTail: "a",
  });
  expect(combineScores(task("final", "a", "b", "c"), scores, "Why.", null)).toMatchObject({
    reward: 1,
    tests: { passed: 3, total: 3 },
    failedTests: [],
    warnings: [{ kind: "steps-not-run" }],
  });
});

it("takes a missing key for a missed minimum", () => {
  const miss = (minReward) => missedMinimum({ name: "a", minReward }, score("a", { reward: 0.5 }));
  expect([miss({}), miss({ reward: 0.5 })]).toEqual([null, null]);
  expect(miss({ reward: 0.6 })).toContain("reward = 0.5");
  expect(miss({ constructor: 0 })).toContain('no "constructor"');
});
