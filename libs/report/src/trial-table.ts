import type { Trial } from "@benchgate/task";
import { formatCost, formatTokens } from "./summaries.js";
import { agentLabel, durationOf, outcomeOf, testsOf } from "./words.js";

/** A header and a row for each trial, or nothing for no trial. Only the first two columns hold users' text. */
export function trialTable(trials: readonly Trial[]): string[][] {
  if (trials.length === 0) return [];
  const columns = trials.some((trial) => trial.usage) ? undefined : -2;
  const rows = trials.map((trial) => [
    // A data set from git or an adapter lies in the cache, whose path says nothing.
    trial.dataset !== undefined && trial.taskPath.startsWith("/")
      ? `${trial.dataset}/${trial.task}`
      : trial.taskPath,
    agentLabel(trial),
    String(trial.attempt),
    outcomeOf(trial),
    testsOf(trial),
    trial.cached ? "cached" : durationOf(trial),
    formatTokens(trial),
    formatCost(trial),
  ]);
  return [["task", "agent", "attempt", "reward", "tests", "time", "tokens", "cost"], ...rows].map((row) =>
    row.slice(0, columns),
  );
}
