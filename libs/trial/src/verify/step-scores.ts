import type { Score } from "@benchgate/registry";
import { someOf, type Note, type Step, type Task } from "@benchgate/task";

export interface StepScore extends Score {
  name: string;
}

const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0);

const rewardAt = ({ rewards }: Score, key: string): number | undefined =>
  Object.hasOwn(rewards, key) ? rewards[key] : undefined;

/** Why no later step runs, or null if they do. A key that the rewards lack is a miss. */
export function missedMinimum({ name, minReward }: Step, score: Score): string | null {
  for (const [key, least] of Object.entries(minReward)) {
    const value = rewardAt(score, key);
    if (value !== undefined && value >= least) continue;
    const got = value === undefined ? `no ${JSON.stringify(key)}` : `${key} = ${value}`;
    return `The step ${JSON.stringify(name)} gave ${got}, and its min_reward is ${least}.`;
  }
  return null;
}

/** The trial's score, by Harbor's rules, from those of the steps that ran. `stop` says why the rest did not. */
export function combineScores(
  task: Task,
  scores: readonly StepScore[],
  stop: string | null,
  rewardKey: string | null,
): Score {
  const counted = task.rewardStrategy === "final" ? scores.slice(-1) : scores;
  const mean = (of: (score: Score) => number): number => sum(counted.map(of)) / counted.length;
  const keys = [...new Set(counted.flatMap(({ rewards }) => Object.keys(rewards)))];
  const rewards = Object.fromEntries(keys.map((key) => [key, mean((score) => rewardAt(score, key) ?? 0)]));
  const key = [rewardKey, "reward"].find((each) => each !== null && keys.includes(each)) ?? null;
  const reward = mean((score) => (key === null ? score.reward : (rewardAt(score, key) ?? 0)));
  const counts = counted.flatMap(({ tests }) => tests ?? []);
  return {
    reward,
    rewards,
    tests:
      counts.length === counted.length
        ? { passed: sum(counts.map(({ passed }) => passed)), total: sum(counts.map(({ total }) => total)) }
        : null,
    failedTests: counted.flatMap(({ name, failedTests }) => failedTests.map((test) => `${name}: ${test}`)),
    logTail: counted.find((score) => score.reward !== 1)?.logTail ?? "",
    warnings: [
      ...scores.flatMap(({ warnings }) => warnings),
      ...lackingKey(counted, key),
      ...notRun(task, scores, stop),
    ],
    details: Object.fromEntries(counted.flatMap(({ details = {} }) => Object.entries(details))),
  };
}

function lackingKey(counted: readonly StepScore[], key: string | null): Note[] {
  const names = counted
    .filter((score) => key !== null && rewardAt(score, key) === undefined)
    .map(({ name }) => name);
  if (names.length === 0) return [];
  const message = `These steps' rewards have no key ${JSON.stringify(key)}, so they count as 0: ${someOf(names)}.`;
  return [{ kind: "reward-key-missing", message }];
}

function notRun({ steps, rewardStrategy }: Task, scores: readonly StepScore[], stop: string | null): Note[] {
  const names = steps.slice(scores.length).map(({ name }) => name);
  if (stop === null || names.length === 0) return [];
  const meaning =
    rewardStrategy === "final"
      ? "the reward is that of the last step that ran, not of the task's last"
      : `the reward is the mean over ${scores.length} of ${steps.length} steps`;
  const message = `These steps did not run: ${someOf(names)}. As in Harbor, ${meaning}. ${stop}`;
  return [{ kind: "steps-not-run", message }];
}
