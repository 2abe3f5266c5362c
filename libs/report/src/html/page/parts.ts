import type { Badge, Message } from "./page-data.js";
import { button, el, type Child } from "./dom.js";

const PAGE_SIZE = 50;

export function badge({ tone, label }: Badge): HTMLElement {
  return el(`span.badge.${tone}`, label);
}

export function card(title: string, hint: string, ...content: Child[]): HTMLElement {
  const heading = el("header", el("h2", title), el("p.muted", hint));
  return el("section.card", { "aria-label": title }, heading, ...content);
}

export function messageList(messages: readonly Message[]): Child {
  const item = (message: Message): HTMLElement =>
    el("li", badge(message), el("p", message.name && el("code.name", message.name), message.text));
  return messages.length > 0 && el("ul.messages", ...messages.map(item));
}

export function factList(facts: readonly (readonly [string, string])[]): HTMLElement {
  const items = facts.filter(([, value]) => value !== "");
  return el("dl.facts", ...items.map(([name, value]) => el("div", el("dt", name), el("dd", value))));
}

/** A heading that starts with `#` makes a column of numbers. */
export function table(headings: readonly string[], rows: readonly Child[][]): HTMLElement {
  const align = (column: number): { class: string } => ({
    class: headings[column]?.startsWith("#") ? "number" : "",
  });
  const head = headings.map((text, column) =>
    el("th", { scope: "col" }, align(column), text.replace(/^#/, "")),
  );
  const body = rows.map((cells) => el("tr", ...cells.map((cell, column) => el("td", align(column), cell))));
  return el("div.scroll", el("table", el("thead", el("tr", ...head)), el("tbody", ...body)));
}

/** Draws one page of the items at a time. `draw` also gets the place of the page's first item. */
export function paged<T>(items: readonly T[], draw: (page: T[], start: number) => Node): HTMLElement {
  if (items.length === 0) return el("p.empty", { role: "status" }, "Nothing matches the filters.");
  const body = el("div");
  const place = el("span.muted", { role: "status" });
  let start = 0;
  const turn = (by: number): void => {
    if (start + by < 0 || start + by >= items.length) return;
    start += by;
    const end = Math.min(start + PAGE_SIZE, items.length);
    body.replaceChildren(draw(items.slice(start, end), start));
    const [from, to, all] = [start + 1, end, items.length].map((n) => n.toLocaleString("en"));
    place.textContent = [from, "to", to, "of", all].join(" ");
    // Not `disabled`, which would drop the keyboard's focus.
    previous.ariaDisabled = String(start === 0);
    next.ariaDisabled = String(end === items.length);
  };
  const previous = button("control", () => turn(-PAGE_SIZE), "Previous");
  const next = button("control", () => turn(PAGE_SIZE), "Next");
  turn(0);
  return el("div", items.length > PAGE_SIZE && el("div.pager", place, previous, next), body);
}

/** Its content is drawn when it is first opened. */
export function folded(summary: Child[], draw: () => Node, open = false): HTMLElement {
  const details = el("details", { open }, el("summary", ...summary), open && draw());
  if (!open) details.addEventListener("toggle", () => details.append(draw()), { once: true });
  return details;
}

/** Where a value lies between two ends, from 0 to 1. */
export function share(value: number, [low, high]: readonly [number, number]): number {
  return (value - low) / (high - low);
}
