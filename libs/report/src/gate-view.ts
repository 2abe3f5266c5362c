import {
  isControl,
  measuresDifficulty,
  summarize,
  type GatedTask,
  type GateOutput,
  type Trial,
} from "@benchgate/task";
import { agentLabel, cachedOf, formatReward, outcomeOf, testsOf } from "./words.js";

// What every view of a gate says, whatever its format.

/** The agents that ran on any task. One that was skipped everywhere gets a notice, not a column. */
export function agentsOf({ tasks }: GateOutput): string[] {
  const shown = tasks
    .flatMap((task) => task.trials)
    .filter(({ agent, status }) => status !== "skipped" || agent === "oracle");
  return [...new Set(shown.map(agentLabel))];
}

/** The trials of agents other than the oracle and nop that ran. */
export function paidTrials({ tasks }: GateOutput): Trial[] {
  return tasks
    .flatMap((task) => task.trials)
    .filter(({ agent, status }) => status !== "skipped" && !isControl(agent));
}

/** One cell of a gate's table: what an agent got on a task. */
export function cellOf(task: GatedTask, agent: string): string {
  const trials = task.trials.filter((trial) => agentLabel(trial) === agent);
  const [first] = trials;
  if (!first) return "-";
  const [summary] = summarize(trials);
  const [outcome, extent] =
    trials.length > 1 && summary && summary.mean !== null
      ? [formatReward(summary.mean), `${summary.scored} of ${summary.total} scored`]
      : [outcomeOf(first), testsOf(first)];
  const notes = [extent, cachedOf(trials)].filter(Boolean).join(", ");
  return notes ? `${outcome} (${notes})` : outcome;
}

export function changeOf({ change, renamedFrom, changedBaseImages }: GatedTask): string {
  if (renamedFrom !== null) return `renamed from ${renamedFrom}`;
  return changedBaseImages.length > 0 ? `${change} (base image ${changedBaseImages.join(", ")})` : change;
}

/** Whether a gate only listed its tasks, and met nothing that would stop or fail it. */
export function isPlainDryRun({ dryRun, verdict }: GateOutput): boolean {
  return dryRun && verdict === "pass";
}

/** "2 passed, 1 failed; difficulty not measured". */
export function tally(output: GateOutput): string {
  const { tasks, difficultyMeasured } = output;
  const words = { pass: "passed", fail: "failed", error: "not judged", skipped: "skipped" };
  const parts = Object.entries(words).flatMap(([verdict, word]) => {
    const n = tasks.filter((task) => task.verdict === verdict).length;
    return n > 0 ? [`${n} ${word}`] : [];
  });
  const unmeasured =
    !difficultyMeasured &&
    tasks.some(({ verdict, error }) => verdict === "pass" || error?.kind === "difficulty-not-measured");
  const partly = paidTrials(output).some(measuresDifficulty);
  const broken = new Set(output.findings.flatMap(({ severity, rule }) => (severity === "error" ? rule : [])));
  return [
    parts.join(", ") || (broken.size > 0 ? "none tested" : "no task changed"),
    ...(unmeasured ? [`difficulty not measured${partly ? " by every agent" : ""}`] : []),
    ...(broken.size > 0 ? [`the change fails with ${[...broken].join(", ")}`] : []),
  ].join("; ");
}
