import { formatReward } from "../../words.js";
import type { AgentRow, PageData } from "./page-data.js";
import { el, type Child } from "./dom.js";
import { card, share, table } from "./parts.js";

export function agentName({ agent, model }: AgentRow): HTMLElement {
  return el("span.agent", agent, model !== null && el("small", model));
}

export function meansCard({ agents, scale }: PageData): HTMLElement {
  const rows = agents.map((row, index): Child[] => {
    const { mean, interval, scored, total, remarks, cost } = row;
    const track = el(
      "div.track",
      { "aria-hidden": "true" },
      interval && el("i.range", { "--from": share(interval[0], scale), "--to": share(interval[1], scale) }),
      mean !== null && el("i.dot", { "--at": share(mean, scale) }),
    );
    return [
      el("span.keyed", el("span.key", index + 1), agentName(row)),
      el("strong", mean === null ? "no mean" : formatReward(mean)),
      el("div.interval", track, remarks.length > 0 && el("small", remarks.join(" · "))),
      interval ? interval.map((end) => end.toFixed(2)).join(" to ") : "–",
      `${scored} of ${total}`,
      cost || "–",
    ];
  });
  const headings = [
    "Agent",
    "#Mean",
    scale.map(formatReward).join(" to "),
    "#95% interval",
    "#Scored",
    "#Per trial",
  ];
  return card("Means", "The mean of the tasks' means. An error is not a 0.", table(headings, rows));
}

/** Nothing where no model was called. Points carry the numbers that the means have. */
export function costCard({ agents, scale }: PageData): Child {
  const paid = agents.filter(({ cost }) => cost !== "");
  if (paid.length === 0) return null;
  const right = roundUp(paid.reduce((most, { usdPerTrial }) => Math.max(most, usdPerTrial ?? 0), 0));
  const points = agents.map(({ label, mean, usdPerTrial, cost, interval }, index) => {
    if (mean === null || usdPerTrial === null) return null;
    const words = `${label}: mean ${formatReward(mean)}, ${cost} a trial`;
    return el(
      "div",
      { "--x": usdPerTrial / right, "--y": share(mean, scale) },
      interval && el("i.whisker", { "--from": share(interval[0], scale), "--to": share(interval[1], scale) }),
      el("span.key.point", { role: "img", "aria-label": words, title: words }, index + 1),
    );
  });
  const ticks = [0, 0.5, 1].flatMap((at) => [
    el("span.tick.left", { "--y": at }, formatReward(scale[0] + at * (scale[1] - scale[0]))),
    el("span.tick.bottom", { "--x": at }, `$${Number((at * right).toPrecision(3))}`),
  ]);
  const missing = paid.filter(({ mean, usdPerTrial }) => mean === null || usdPerTrial === null);
  return card(
    "Cost against score",
    "Mean, by cost per trial",
    el("div.plot", ...ticks, ...points),
    missing.length > 0 &&
      el("p.note", `Not drawn, for lack of a price or a score: ${missing.map((it) => it.label).join(", ")}`),
  );
}

/** The next round number: one digit and zeros. */
function roundUp(value: number): number {
  if (value <= 0) return 1;
  const unit = 10 ** Math.floor(Math.log10(value));
  return (Math.floor(value / unit) + 1) * unit;
}
