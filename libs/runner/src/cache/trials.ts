import type { Config } from "@benchgate/config";
import { isControl, type Trial, type TrialIdentity } from "@benchgate/task";
import { failsTask } from "../plan/free-trials.js";

/** Whether a trial may be kept. What an outage could explain may not, and the oracle and nop cost little to run again. */
export function isSound(trial: Trial, { gate }: Config): boolean {
  if (trial.status !== "scored" || lostNetwork(trial)) return false;
  return !isControl(trial.agent) || !failsTask(trial, gate);
}

export function lostNetwork({ warnings, marks }: Trial): boolean {
  return [...warnings, ...marks].some(({ kind }) => kind === "network-lost");
}

/** What cut the trial short, if its budget did. */
export function limitsThatEnded({ marks }: Trial, { budget, prices }: Config): unknown {
  if (!marks.some(({ kind }) => kind === "budget-spent")) return null;
  return [budget.trialUsd ?? null, budget.trialTokens ?? null, prices];
}

/** An earlier trial in the place of this one. It keeps its times, and costs this run nothing. */
export function asCached(trial: Trial, identity: Partial<TrialIdentity>): Trial {
  return { ...trial, ...identity, cached: true, usage: null, costUsd: trial.usage ? 0 : null };
}
