import { count } from "../../words.js";
import type { ParityRow } from "./page-data.js";
import { el } from "./dom.js";
import { allows, filtered, selfNamed } from "./filters.js";
import { badge, card, factList, folded, messageList, paged, table } from "./parts.js";

export function parityCard(rows: readonly ParityRow[]): HTMLElement {
  const body = filtered({ statuses: selfNamed(rows.map(({ outcome }) => outcome.label)) }, (filter) => {
    const matching = rows.filter(
      ({ instance, outcome, differences }) =>
        allows(filter, "", outcome.label) && filter.finds(instance, ...differences.map(([test]) => test)),
    );
    return paged(matching, (page) => el("div.entries", ...page.map(entry)));
  });
  return card("Comparisons", "The same submission, scored here and by the benchmark's own evaluator.", body);
}

function entry(row: ParityRow, index: number): HTMLElement {
  const { instance, outcome, ours, upstream, differing, differences } = row;
  const words = `ours ${ours} · upstream's ${upstream} · ${count(differing, "differing test")}`;
  const more = differing - differences.length;
  const draw = (): Node =>
    el(
      "div.entry",
      factList(Object.entries({ ours, "upstream's": upstream, submission: row.submission ?? "" })),
      messageList(row.messages),
      differing > 0 && paged(differences, (page) => table(["Test", "Ours", "Upstream's"], page)),
      more > 0 && el("p.note", `${more} more are in parity.json.`),
    );
  const open = index === 0 && outcome.tone !== "good";
  return folded([badge(outcome), el("strong", instance), el("small", words)], draw, open);
}
