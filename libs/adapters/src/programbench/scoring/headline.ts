import type { Trial } from "@benchgate/task";
import { isFixture } from "../benchmark/instance.js";

const INSTANCES = 200;
const NEAR_RESOLVED = 0.95;

/** The leaderboard's figures, as fractions. An instance with no score counts as 0, and its attempts are averaged. */
export function headline(trials: readonly Trial[]): Record<string, number> {
  const byInstance = new Map<string, number[]>();
  for (const { reward, details } of trials) {
    const { instance, leaderboardScore } = details;
    if (reward === null || typeof instance !== "string" || isFixture(instance)) continue;
    const score = typeof leaderboardScore === "number" ? leaderboardScore : reward;
    byInstance.set(instance, [...(byInstance.get(instance) ?? []), score]);
  }
  const instances = Math.max(INSTANCES, byInstance.size);
  const meanOf = (value: (score: number) => number): number =>
    sum([...byInstance.values()].map((scores) => sum(scores.map(value)) / scores.length)) / instances;
  return {
    mean: meanOf((score) => score),
    resolved: meanOf((score) => Number(score >= 1)),
    nearResolved: meanOf((score) => Number(score >= NEAR_RESOLVED)),
    scored: byInstance.size,
    instances,
  };
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
