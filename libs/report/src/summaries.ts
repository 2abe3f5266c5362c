import { spendingOf, type Summary, type Trial } from "@benchgate/task";
import { agentLabel, count, formatDuration, formatReward } from "./words.js";

type Spending = Pick<Trial, "usage" | "costUsd">;

export function formatCost({ usage, costUsd }: Spending): string {
  if (!usage) return "";
  if (costUsd === null) return "unknown";
  const dollars = `$${costUsd.toFixed(costUsd > 0 && costUsd < 0.1 ? 4 : 2)}`;
  return usage.estimatedRequests ? `~${dollars} (estimate)` : dollars;
}

export function formatTokens({ usage }: Spending): string {
  const short = (n: number): string =>
    new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format(n);
  return usage ? `${short(usage.inputTokens)} in, ${short(usage.outputTokens)} out` : "";
}

/** A mean always says how many trials it is over, and what it would be with the task's errors as 0. */
function describeMean({ mean, scored, total, interval, meanWithTaskErrors, passAtK }: Summary): string {
  const range = interval ? ` (95% interval ${interval.map((end) => end.toFixed(2)).join(" to ")})` : "";
  const parts = [
    `${mean === null ? "no mean" : `mean ${formatReward(mean)}`}${range}, ${scored} of ${total} scored`,
  ];
  if (meanWithTaskErrors !== null)
    parts.push(`${formatReward(meanWithTaskErrors)} with the task's errors as 0`);
  const passes = Object.entries(passAtK).map(([k, chance]) => `pass@${k} ${formatReward(chance)}`);
  if (passes.length > 1) parts.push(passes.join(", "));
  return parts.join("; ");
}

/** Nothing where no model was called. */
export function totalLines(summaries: readonly Summary[]): string[] {
  const spending = spendingOf(summaries);
  if (!spending.usage) return [];
  const time = formatDuration(1000 * summaries.reduce((total, { seconds }) => total + seconds, 0));
  return [`In all: tokens ${formatTokens(spending)}; cost ${formatCost(spending)}; trial time ${time}.`];
}

/** Whether the agents scored different tasks, so that their own means cannot be compared. */
export function scoredOtherTasks(summaries: readonly Summary[]): boolean {
  return summaries.some(({ tasks, common }) => common !== undefined && common.tasks !== tasks);
}

/** Each agent's own mean, and how the agents compare. */
export function meanLines(summaries: readonly Summary[]): string[] {
  const own = summaries.map((summary) => `${agentLabel(summary)}: ${describeMean(summary)}`);
  return [...own, ...rankingLines(summaries)];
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
