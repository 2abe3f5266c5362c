import type { PageData } from "./page-data.js";
import { costCard, meansCard } from "./charts.js";
import { comparisonCards } from "./compare.js";
import { button, el, type Child } from "./dom.js";
import { findingsCard } from "./findings.js";
import { heatCard } from "./heat-map.js";
import { parityCard } from "./parity.js";
import { badge, messageList } from "./parts.js";
import { trialsCard } from "./trial-list.js";

type View = [name: string, draw: () => HTMLElement];

function viewsOf(data: PageData): View[] {
  const { trials, judged, parity, comparison } = data;
  const overview = (): HTMLElement =>
    el("div.stack", el("div.charts", meansCard(data), costCard(data)), heatCard(data));
  const views: (View | false | null)[] = [
    comparison && ["Compare", () => comparisonCards(comparison)],
    trials.length > 0 && ["Overview", overview],
    judged.length > 0 && ["Findings", () => findingsCard(judged)],
    trials.length > 0 && ["Trials", () => trialsCard(data)],
    !!parity?.length && ["Parity", () => parityCard(parity)],
  ];
  return views.filter((view) => !!view);
}

/** A view is drawn when it is first chosen, and then keeps its filters. */
function tabbed(views: readonly View[]): Child[] {
  const panel = el("div", { role: "tabpanel" });
  const drawn: HTMLElement[] = [];
  let current = 0;
  const choose = (index: number): void => {
    const view = views[index];
    if (!view) return;
    current = index;
    for (const [place, tab] of tabs.entries()) {
      tab.ariaSelected = String(place === index);
      tab.tabIndex = place === index ? 0 : -1;
    }
    panel.ariaLabel = view[0];
    panel.replaceChildren((drawn[index] ??= view[1]()));
  };
  const tabs = views.map(([name], index) => button("tab", () => choose(index), { role: "tab" }, name));
  const list = el("div.tabs", { role: "tablist" }, ...tabs);
  list.addEventListener("keydown", ({ key }) => {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return;
    choose((current + (key === "ArrowLeft" ? tabs.length - 1 : 1)) % tabs.length);
    tabs[current]?.focus();
  });
  choose(0);
  return [views.length > 1 && list, panel];
}

function themeButton(): HTMLElement {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const toggle = (): void => {
    const dark = dataset.theme ? dataset.theme === "dark" : system.matches;
    dataset.theme = dark ? "light" : "dark";
  };
  return button("control.theme", toggle, { title: "Switch between light and dark" }, "Theme");
}

function focusFilter(event: KeyboardEvent): void {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  document.querySelector("input")?.focus();
}

function show(data: PageData): void {
  const { title, verdict, facts, messages, figures } = data;
  const tiles = figures.map(({ label, value, note }) =>
    el("div", el("dt", label), el("dd", el("strong", value), el("small", note))),
  );
  document.title = `${title} · benchgate`;
  document.addEventListener("keydown", focusFilter);
  document.body.append(
    el(
      "main.stack",
      el(
        "header.top",
        el(
          "div.title",
          el("span.brand", "benchgate"),
          el("h1", title),
          verdict && badge(verdict),
          themeButton(),
        ),
        el("p.muted", facts.join("  ·  ")),
      ),
      tiles.length > 0 && el("dl.figures.card", ...tiles),
      messages.length > 0 && el("div.card.banner", messageList(messages)),
      ...tabbed(viewsOf(data)),
    ),
  );
}

show(JSON.parse(document.getElementById("data")?.textContent ?? "") as PageData);
