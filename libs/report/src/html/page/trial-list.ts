import { formatDuration } from "../../words.js";
import type { PageData } from "./page-data.js";
import { button, el } from "./dom.js";
import { filtered, matchesTrial, trialStatuses } from "./filters.js";
import { card, paged, table } from "./parts.js";
import { openTrials, phaseBar, rewardBadge } from "./trial.js";

const HEADINGS = ["Task", "Agent", "#Attempt", "Reward", "#Tests", "Phases", "#Time", "#Cost", "Remarks"];

export function trialsCard({ trials }: PageData): HTMLElement {
  const agents = [...new Set(trials.map(({ agent }) => agent))];
  const body = filtered({ agents, statuses: trialStatuses }, (filter) => {
    const matching = trials.filter((trial) => matchesTrial(filter, trial));
    return paged(matching, (page, start) => {
      const longest = Math.max(...page.map(({ ms }) => ms));
      const rows = page.map((trial, index) => [
        button("link", () => openTrials(matching, start + index), trial.task),
        trial.agent,
        trial.attempt,
        rewardBadge(trial),
        trial.tests,
        el("div.lane", ...trial.phases.map((span) => phaseBar(span, longest))),
        trial.cached ? "cached" : formatDuration(trial.ms),
        trial.cost,
        el("small", trial.messages.map(({ name }) => name).join(", ")),
      ]);
      return table(HEADINGS, rows);
    });
  });
  return card("Trials", "Choose a task to see the trial's logs and trajectory.", body);
}
