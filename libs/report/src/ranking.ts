import type { Summary } from "@benchgate/task";
import { summaryLines } from "./summaries.js";
import { agentLabel, count, formatReward } from "./words.js";

/** Whether the agents scored different tasks, so that their own means cannot be compared. */
export function scoredOtherTasks(summaries: readonly Summary[]): boolean {
  return summaries.some(({ tasks, common }) => common !== undefined && common.tasks !== tasks);
}

/** Each agent's own mean, and how the agents compare. */
export function meanLines(summaries: readonly Summary[]): string[] {
  return [...summaryLines(summaries), ...rankingLines(summaries)];
}

/** The agents, best first, on the tasks that all of them scored. Nothing where their own means say the same. */
function rankingLines(summaries: readonly Summary[]): string[] {
  if (!scoredOtherTasks(summaries)) return [];
  const ranked = summaries
    .flatMap(({ common, ...summary }) =>
      typeof common?.mean === "number" ? [{ label: agentLabel(summary), ...common, mean: common.mean }] : [],
    )
    .sort((a, b) => b.mean - a.mean);
  const [best] = ranked;
  if (!best) return ["These means cannot be compared: no task was scored by every agent."];
  return [
    `These means are over different tasks. On the ${count(best.tasks, "task")} that every agent scored:`,
    ...ranked.map(({ label, mean }) => `${label}: ${formatReward(mean)}`),
  ];
}
