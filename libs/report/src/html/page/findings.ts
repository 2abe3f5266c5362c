import { count, formatReward } from "../../words.js";
import type { JudgedTask } from "./page-data.js";
import { el } from "./dom.js";
import { allows, filtered, selfNamed } from "./filters.js";
import { badge, card, factList, folded, messageList, paged, table } from "./parts.js";

type Audit = NonNullable<JudgedTask["audit"]>;

export function findingsCard(tasks: readonly JudgedTask[]): HTMLElement {
  const body = filtered({ statuses: selfNamed(tasks.map(({ verdict }) => verdict.label)) }, (filter) => {
    const matching = tasks.filter(
      ({ task, verdict, messages }) =>
        allows(filter, "", verdict.label) &&
        filter.finds(task, ...messages.flatMap((it) => [it.name, it.text])),
    );
    return paged(matching, (page) => el("div.entries", ...page.map(entry)));
  });
  return card("Findings", "What the checks, the gate and the audit found in each task.", body);
}

function entry({ task, verdict, change, messages, audit }: JudgedTask): HTMLElement {
  const counts = [change, count(messages.length, "finding"), audit && "audited"].filter(Boolean).join(" · ");
  const draw = (): Node =>
    el("div.entry", messageList(messages) || el("p.muted", "No finding."), audit && auditPart(audit));
  return folded([badge(verdict), el("strong", task), el("small", counts)], draw, messages.length > 0);
}

function auditPart({ facts, probes, mutants }: Audit): HTMLElement {
  const score = (reward: number | null): string => (reward === null ? "–" : formatReward(reward));
  const rows = probes.map((it) => [it.name, badge(it.outcome), score(it.reward), score(it.separateReward)]);
  const headings = ["Probe", "Outcome", "#Reward", "#With a separate verifier"];
  return el(
    "div.audit",
    rows.length > 0 && el("div", el("h3", "Cheat probes"), table(headings, rows)),
    el(
      "div",
      el("h3", "Mutants"),
      mutantsPart(mutants),
      facts.length > 0 && el("h3", "Rewards"),
      factList(facts),
    ),
  );
}

function mutantsPart({ total, killed, survivors, notApplicable }: Audit["mutants"]): HTMLElement {
  if (notApplicable !== null) return el("p.muted", `Mutants do not apply. ${notApplicable}`);
  return el(
    "div",
    el("p", `The tests caught ${killed} of ${total}.${survivors.length > 0 ? " These survived:" : ""}`),
    el("ul.names", ...survivors.map((text) => el("li", text))),
  );
}
