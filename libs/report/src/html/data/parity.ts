import type { Comparison, ParityOutput } from "@benchgate/task";
import { formatReward } from "../../words.js";
import type { Badge, ParityRow } from "../page/page-data.js";
import { failureMessages, message, shown } from "./messages.js";

const MOST_DIFFERENCES = 500;

export const parityBadges: Readonly<Record<Comparison["outcome"], Badge>> = {
  differ: { tone: "bad", label: "differ" },
  error: { tone: "warn", label: "error" },
  "upstream-aborted": { tone: "plain", label: "upstream aborted" },
  agree: { tone: "good", label: "agree" },
};

export function differencesOf({ differences }: Comparison): ParityRow["differences"] {
  const statuses = (all: readonly string[]): string => shown(all.join(", "), 200) || "absent";
  return differences
    .slice(0, MOST_DIFFERENCES)
    .map(({ test, ours, upstream }) => [shown(test, 500), statuses(ours), statuses(upstream)]);
}

/** Those that differ come first. */
export function parityRows({ comparisons }: ParityOutput): ParityRow[] {
  const order = Object.keys(parityBadges);
  const side = (result: Comparison["ours"]): string =>
    result ? `${formatReward(result.reward)} (${result.passed}/${result.total})` : "no result";
  return comparisons
    .toSorted((a, b) => order.indexOf(a.outcome) - order.indexOf(b.outcome))
    .map((comparison) => {
      const { instance, submission, outcome, error, upstreamAborted } = comparison;
      return {
        instance,
        submission,
        outcome: parityBadges[outcome],
        ours: side(comparison.ours),
        upstream: side(comparison.upstream),
        messages: [
          ...failureMessages(error),
          ...(upstreamAborted === null ? [] : [message("plain", "upstream", upstreamAborted)]),
        ],
        differing: comparison.differences.length,
        differences: differencesOf(comparison),
      };
    });
}
