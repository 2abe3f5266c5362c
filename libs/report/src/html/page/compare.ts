import { formatReward } from "../../words.js";
import type { Badge, Cell, Change, JobComparison } from "./page-data.js";
import { el } from "./dom.js";
import { allows, filtered } from "./filters.js";
import { cellText } from "./heat-map.js";
import { badge, card, paged, table } from "./parts.js";

const badges: Readonly<Record<Change, Badge>> = {
  worse: { tone: "bad", label: "worse" },
  better: { tone: "good", label: "better" },
  same: { tone: "plain", label: "same" },
  unmatched: { tone: "warn", label: "not comparable" },
};

export function comparisonCards({ other, pairs, rows }: JobComparison): HTMLElement {
  const changes = Object.keys(badges) as Change[];
  const sides = ["#Before", "#After", "#Difference"];
  const totals = pairs.map(({ agent, tasks, before, after }) => [
    agent,
    tasks,
    ...[before, after].map((mean) => (mean === null ? "–" : formatReward(mean))),
    difference(before, after),
    ...changes.map((change) => rows.filter((row) => row.agent === agent && row.change === change).length),
  ]);
  const choices = {
    agents: pairs.map(({ agent }) => agent),
    statuses: Object.fromEntries(changes.map((change) => [change, badges[change].label])),
  };
  const list = filtered(choices, (filter) => {
    const matching = rows.filter(
      (it) => allows(filter, it.agent, it.change) && filter.finds(it.task, it.agent),
    );
    return paged(matching, (page) =>
      table(
        ["Task", "Agent", ...sides, "Change"],
        page.map(({ task, agent, before, after, change }) => [
          task,
          agent,
          side(before),
          side(after),
          difference(before?.mean ?? null, after?.mean ?? null),
          badge(badges[change]),
        ]),
      ),
    );
  });
  const headings = ["Agent", "#Tasks", ...sides, "#Worse", "#Better", "#Same", "#Not comparable"];
  return el(
    "div.stack",
    card(
      "By agent",
      `Before is ${other}. Means are over the tasks that both jobs scored.`,
      table(headings, totals),
    ),
    card("By task", "An error or a missing trial is not a change.", list),
  );
}

function side(cell: Cell | null): HTMLElement {
  if (!cell) return el("span.muted", "no trial");
  return el(
    "span",
    cell.total > 1 && el("small", `${cell.scored} of ${cell.total} scored · `),
    cellText(cell),
  );
}

function difference(before: number | null, after: number | null): string {
  if (before === null || after === null) return "–";
  const change = Number((after - before).toFixed(9));
  return `${change > 0 ? "+" : ""}${formatReward(change)}`;
}
