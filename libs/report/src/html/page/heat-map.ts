import { cachedOf, count, formatReward } from "../../words.js";
import type { Cell, HeatRow, PageData, TrialRow } from "./page-data.js";
import { agentName } from "./charts.js";
import { button, el } from "./dom.js";
import { filtered, matchesTrial, trialStatuses, type Filter } from "./filters.js";
import { badge, card, paged, share } from "./parts.js";
import { openTrials } from "./trial.js";

const SHADES = 5;

export function cellText({ mean, errors }: Cell): string {
  if (mean !== null) return formatReward(mean);
  return errors > 0 ? "error" : "skipped";
}

/** Only a mean is shaded, and only the ends of the scale get the first and the last shade. */
function shadeOf({ mean, errors }: Cell, scale: PageData["scale"]): string {
  if (mean === null) return errors > 0 ? "error" : "skipped";
  const at = share(mean, scale);
  return `shade-${at > 1 - 1e-9 ? SHADES : Math.ceil(at * (SHADES - 1))}`;
}

export function heatCard(data: PageData): HTMLElement {
  const choices = { agents: data.agents.map(({ label }) => label), statuses: trialStatuses };
  const body = filtered(choices, (filter) => {
    const byTextAlone = filter.agent === "" && filter.status === "";
    const rows = data.heat.filter(
      (row) =>
        (byTextAlone && filter.finds(row.task, ...row.rules)) ||
        row.cells.some((cell) => trialsOf(cell, data).some((trial) => matchesTrial(filter, trial))),
    );
    return paged(rows, (page) => grid(page, data, filter));
  });
  return card("Tasks by agents", "Mean reward. Choose a cell to see its trials.", body);
}

function trialsOf({ trials }: HeatRow["cells"][number], data: PageData): TrialRow[] {
  return trials.flatMap((index) => data.trials[index] ?? []);
}

/** Filters choose rows and columns. They never change a cell's mean. */
function grid(rows: readonly HeatRow[], data: PageData, filter: Filter): HTMLElement {
  const agents = data.agents.filter(({ label }) => [label, ""].includes(filter.agent));
  const judged = data.judged.length > 0;
  const head = el(
    "tr",
    el("th", { scope: "col" }, "Task"),
    judged && el("th", { scope: "col" }, "Verdict"),
    ...agents.map((agent) => el("th.column", { scope: "col" }, agentName(agent))),
  );
  const body = rows.map(({ task, verdict, rules, cells }) =>
    el(
      "tr",
      el("th", { scope: "row" }, task),
      judged && el("td.verdict", verdict && badge(verdict), el("small", rules.join(", "))),
      ...agents.map(({ label }) => {
        const cell = cells.find(({ agent }) => agent === label);
        return el(
          "td.column",
          cell ? cellButton(task, cell, data) : el("span.muted", { title: "No trial" }, "–"),
        );
      }),
    ),
  );
  const table = el("table.heat", el("thead", head), el("tbody", ...body));
  useArrowKeys(table);
  return el("div.scroll", table);
}

function cellButton(task: string, cell: HeatRow["cells"][number], data: PageData): HTMLElement {
  const { agent, mean, scored, errors, total } = cell;
  const cached = cachedOf(trialsOf(cell, data));
  const words = `${task}, ${agent}: ${cellText(cell)}, ${scored} of ${total} scored${cached && `, ${cached}`}`;
  return button(
    `cell.${shadeOf(cell, data.scale)}`,
    () => openTrials(trialsOf(cell, data), 0),
    { "aria-label": words, title: words, tabindex: -1 },
    cellText(cell),
    mean !== null && errors > 0 && el("small", `+ ${count(errors, "error")}`),
    cached !== "" && el("small", cached),
  );
}

/** The map is one stop for Tab, and the arrows move within it. */
function useArrowKeys(table: HTMLTableElement): void {
  let current = table.querySelector("button");
  if (current) current.tabIndex = 0;
  table.addEventListener("focusin", ({ target }) => {
    if (!current || !(target instanceof HTMLButtonElement)) return;
    current.tabIndex = -1;
    current = target;
    current.tabIndex = 0;
  });
  const moves: Partial<Record<string, [number, number]>> = {
    ArrowUp: [-1, 0],
    ArrowDown: [1, 0],
    ArrowLeft: [0, -1],
    ArrowRight: [0, 1],
  };
  table.addEventListener("keydown", (event) => {
    const move = moves[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [row = 0, column = 0] = [current?.closest("tr")?.rowIndex, current?.closest("td")?.cellIndex];
    for (let steps = 1; ; steps++) {
      const cell = table.rows[row + steps * move[0]]?.cells[column + steps * move[1]];
      const next = cell?.querySelector("button");
      next?.focus();
      if (!cell || next) return;
    }
  });
}
