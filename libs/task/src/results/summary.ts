import { z } from "zod";
import { getOrAdd, groupBy } from "../collections/maps.js";
import type { Note, Trial } from "./trial.js";
import { addUsage, usageSchema } from "./usage.js";

/** Ten weights of 0.1 do not add up to 1 in binary. */
export const REWARD_ROUNDING = 1e-9;

const intervalSchema = z
  .tuple([z.number(), z.number()])
  .nullable()
  .describe("95% Wilson interval of the mean");

export const summarySchema = z.object({
  agent: z.string(),
  model: z.string().nullable(),
  variant: z.string().optional().describe("Tells apart a job's entries of one agent and model"),
  total: z.int(),
  scored: z.int(),
  tasks: z.int().optional().describe("How many tasks have a scored trial"),
  mean: z.number().nullable().describe("The mean of those tasks' means, each over its scored trials"),
  meanWithTaskErrors: z.number().nullable().describe("With the task's errors as 0. Null if there are none"),
  interval: intervalSchema,
  common: z
    .object({ tasks: z.int(), mean: z.number().nullable(), interval: intervalSchema })
    .optional()
    .describe(
      "The same over the tasks that every agent scored. Compare agents by this. Absent with no score",
    ),
  passAtK: z.record(z.string(), z.number()).describe("By k: the chance that one of k attempts scores 1"),
  usage: usageSchema.nullable(),
  costUsd: z.number().nullable().describe("Null if no model was called, or a price is unknown"),
  seconds: z.number().describe("The trials' times, added up"),
});
/** How one agent, model and variant did. Errors of ours count in no figure of merit. */
export type Summary = z.infer<typeof summarySchema>;

export function summarize(trials: readonly Trial[]): Summary[] {
  const byAgent = groupBy(trials, ({ agent, model, variant }) => JSON.stringify([agent, model, variant]));
  const agents = [...byAgent.values()].map((group) => ({
    group,
    scores: rewardsByTask(group, ({ reward }) => reward),
  }));
  // An agent with no score at all is not compared, and so takes no task from the others.
  const compared = agents.filter(({ scores }) => scores.size > 0);
  const isCommon = (task: string): boolean => compared.every(({ scores }) => scores.has(task));

  return agents.map(({ group, scores }) => {
    const byTask = [...scores.values()];
    const common = [...scores].flatMap(([task, rewards]) => (isCommon(task) ? [rewards] : []));
    const isTaskError = ({ error }: Trial): boolean => error?.owner === "task";
    const withTaskErrors = group.some(isTaskError)
      ? [...rewardsByTask(group, (trial) => (isTaskError(trial) ? 0 : trial.reward)).values()]
      : [];
    return {
      agent: group[0].agent,
      model: group[0].model,
      ...(group[0].variant !== undefined && { variant: group[0].variant }),
      total: group.length,
      scored: sum(byTask.map(({ length }) => length)),
      ...figuresOf(byTask),
      meanWithTaskErrors: meanOfMeans(withTaskErrors),
      ...(scores.size > 0 && { common: figuresOf(common) }),
      passAtK: passAtK(byTask),
      ...spendingOf(group),
      seconds: sum(group.map((trial) => Date.parse(trial.finishedAt) - Date.parse(trial.startedAt))) / 1000,
    };
  });
}

/** The rewards of each task, of which each has at least one. */
type TaskRewards = readonly (readonly number[])[];

function rewardsByTask(
  trials: readonly Trial[],
  rewardOf: (trial: Trial) => number | null,
): Map<string, number[]> {
  const byTask = new Map<string, number[]>();
  for (const trial of trials) {
    const reward = rewardOf(trial);
    if (reward !== null) getOrAdd(byTask, trial.taskPath, () => []).push(reward);
  }
  return byTask;
}

function figuresOf(byTask: TaskRewards): NonNullable<Summary["common"]> {
  return { tasks: byTask.length, mean: meanOfMeans(byTask), interval: wilsonInterval(byTask) };
}

/** Each task weighs the same, however many of its attempts were scored. */
function meanOfMeans(byTask: TaskRewards): number | null {
  if (byTask.length === 0) return null;
  return sum(byTask.map((rewards) => sum(rewards) / rewards.length)) / byTask.length;
}

/** The marks of a trial that ended before its agent had answered. */
const NO_ANSWER = ["no-actions", "reply-cut-off", "model-refused", "context-full", "budget-spent"];

/** Why a scored trial is no evidence that its task is hard, if it is not. A full reward shows that there was an answer. */
export function noAnswerMark({ reward, marks }: Trial): Note | undefined {
  if (reward === null || reward >= 1 - REWARD_ROUNDING) return undefined;
  const found = marks.filter(({ kind }) => NO_ANSWER.includes(kind));
  // `no-actions` comes with the mark that says why.
  return found.find(({ kind }) => kind !== "no-actions") ?? found[0];
}

/** Whether a trial says how hard its task is. */
export function measuresDifficulty(trial: Trial): boolean {
  return trial.status === "scored" && noAnswerMark(trial) === undefined;
}

/** What trials used together. One unknown price makes the cost unknown. */
export function spendingOf(
  trials: readonly Pick<Trial, "usage" | "costUsd">[],
): Pick<Trial, "usage" | "costUsd"> {
  const metered = trials.flatMap(({ usage, costUsd }) => (usage ? [{ usage, costUsd }] : []));
  if (metered.length === 0) return { usage: null, costUsd: null };
  const unknown = metered.some(({ usage, costUsd }) => costUsd === null && usage.requests > 0);
  return {
    usage: metered.map(({ usage }) => usage).reduce(addUsage),
    costUsd: unknown ? null : sum(metered.map(({ costUsd }) => costUsd ?? 0)),
  };
}

/** Made for rewards of 0 or 1, and on the wide side for those between. It says nothing of other rewards. */
function wilsonInterval(byTask: TaskRewards): [number, number] | null {
  const rewards = byTask.flat();
  if (rewards.length < 2 || rewards.some((reward) => reward < 0 || reward > 1 + REWARD_ROUNDING)) return null;
  // Kish's effective sample size. It is the number of trials if every task has as many, and else less.
  const n = byTask.length ** 2 / sum(byTask.map(({ length }) => 1 / length));
  const mean = Math.min(1, meanOfMeans(byTask) ?? 0);
  const z2 = 1.959964 ** 2;
  const centre = (n * mean + z2 / 2) / (n + z2);
  const reach = Math.sqrt(z2 * (n * mean * (1 - mean) + z2 / 4)) / (n + z2);
  return [mean === 0 ? 0 : centre - reach, mean === 1 ? 1 : centre + reach];
}

/** The unbiased estimate, averaged over the tasks, for k = 1 and for the most attempts that every scored task has. */
function passAtK(tasks: TaskRewards): Record<string, number> {
  if (tasks.length === 0) return {};
  const chance = (rewards: readonly number[], k: number): number => {
    const failures = rewards.filter((reward) => reward < 1 - REWARD_ROUNDING).length;
    return chanceOfPass(rewards.length, failures, k);
  };
  const most = tasks.reduce((least, rewards) => Math.min(least, rewards.length), Infinity);
  return Object.fromEntries(
    [1, most].map((k) => [k, sum(tasks.map((rewards) => chance(rewards, k))) / tasks.length]),
  );
}

/** The chance that not all of `k` attempts fail, when they are drawn from those that were made. */
export function chanceOfPass(attempts: number, failures: number, k: number): number {
  let allFail = 1;
  for (let drawn = 0; drawn < k; drawn++) allFail *= Math.max(0, failures - drawn) / (attempts - drawn);
  return 1 - allFail;
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
