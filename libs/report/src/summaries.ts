import { spendingOf, type Summary, type Trial } from "@benchgate/task";
import { agentLabel, formatDuration, formatReward } from "./words.js";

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

export function summaryLines(summaries: readonly Summary[]): string[] {
  return summaries.map((summary) => `${agentLabel(summary)}: ${describeMean(summary)}`);
}

/** Nothing where no model was called. */
export function totalLines(summaries: readonly Summary[]): string[] {
  const spending = spendingOf(summaries);
  if (!spending.usage) return [];
  const time = formatDuration(1000 * summaries.reduce((total, { seconds }) => total + seconds, 0));
  return [`In all: tokens ${formatTokens(spending)}; cost ${formatCost(spending)}; trial time ${time}.`];
}
