import { REWARD_ROUNDING, type Trial } from "@benchgate/task";
import type { Cell, Status } from "../page/page-data.js";

export function statusOf({ status, reward }: Pick<Trial, "status" | "reward">): Status {
  if (reward === null) return status === "skipped" ? "skipped" : "error";
  if (reward >= 1 - REWARD_ROUNDING) return "full";
  return reward > REWARD_ROUNDING ? "partial" : "zero";
}

/** Whether a trial scored what nobody hopes for: under 1, or for nop over 0. */
export function fellShort(trial: Trial): boolean {
  return trial.reward !== null && statusOf(trial) !== (trial.agent === "nop" ? "zero" : "full");
}

export function meanOf(values: readonly number[]): number | null {
  return values.length > 0 ? values.reduce((sum, value) => sum + value, 0) / values.length : null;
}

export function toCell(trials: readonly Trial[]): Cell {
  const rewards = trials.flatMap(({ reward }) => reward ?? []);
  return {
    mean: meanOf(rewards),
    scored: rewards.length,
    errors: trials.filter(({ status }) => status === "error").length,
    total: trials.length,
  };
}
