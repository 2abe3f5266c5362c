import type { Status, TrialRow } from "./page-data.js";
import { el } from "./dom.js";

export interface Filter {
  /** Whether each word that was typed is in one of the texts. */
  finds(...texts: (string | undefined)[]): boolean;
  /** Empty for any. */
  agent: string;
  status: string;
}

/** The choices of each list, by value. A list with no choice is not shown. */
export interface Choices {
  agents?: readonly string[];
  statuses?: Readonly<Record<string, string>>;
}

export const trialStatuses: Readonly<Record<Status, string>> = {
  full: "Full reward",
  partial: "Partial reward",
  zero: "No reward",
  error: "Error",
  skipped: "Skipped",
};

export function selfNamed(values: readonly string[]): Record<string, string> {
  return Object.fromEntries(values.map((value) => [value, value]));
}

export function allows(filter: Filter, agent: string, status: string): boolean {
  return [agent, ""].includes(filter.agent) && [status, ""].includes(filter.status);
}

export function matchesTrial(filter: Filter, { task, agent, name, status, messages }: TrialRow): boolean {
  return allows(filter, agent, status) && filter.finds(task, agent, name, ...messages.map((it) => it.name));
}

/** A bar of filters, and below it what `draw` makes of them. */
export function filtered(
  { agents = [], statuses = {} }: Choices,
  draw: (filter: Filter) => Node,
): HTMLElement {
  const text = el("input.control", { type: "search", placeholder: "Filter  ( / )", "aria-label": "Filter" });
  const agent = list("Agent", selfNamed(agents));
  const status = list("Status", statuses);
  const body = el("div");
  const update = (): void => {
    const words = text.value.toLowerCase().split(/\s+/).filter(Boolean);
    const finds: Filter["finds"] = (...texts) => {
      const all = words.length > 0 ? texts.join("\n").toLowerCase() : "";
      return words.every((word) => all.includes(word));
    };
    body.replaceChildren(draw({ finds, agent: agent.value, status: status.value }));
  };
  const lists = [agent, status].filter(({ options }) => options.length > 1);
  const bar = el("div.filters", { role: "search" }, text, ...lists);
  bar.addEventListener("input", update);
  update();
  return el("div.filtered", bar, body);
}

function list(name: string, choices: Readonly<Record<string, string>>): HTMLSelectElement {
  const options = [["", `Any ${name.toLowerCase()}`], ...Object.entries(choices)];
  return el(
    "select.control",
    { "aria-label": name },
    ...options.map(([value, label]) => el("option", { value }, label)),
  );
}
