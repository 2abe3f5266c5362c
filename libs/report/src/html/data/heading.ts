import { spendingOf, type GateOutput, type Results, type Trial } from "@benchgate/task";
import { configurationName } from "../../configuration.js";
import { isPlainDryRun, tally } from "../../gate-view.js";
import { formatCost, formatTokens } from "../../summaries.js";
import { count, formatDuration } from "../../words.js";
import type { PageData } from "../page/page-data.js";
import { toCell } from "./cells.js";
import { judgementsOf, verdictBadges } from "./judged.js";
import { failureMessages, findingMessage, message } from "./messages.js";
import { parityBadges } from "./parity.js";

type Heading = Pick<PageData, "title" | "verdict" | "facts" | "messages" | "figures">;
type Figure = Heading["figures"][number];

const figure = (label: string, value: number | string, note = ""): Figure => ({
  label,
  value: value.toLocaleString("en"),
  note,
});

/** What the top of the page says. */
export function headingOf(results: Results): Heading {
  const heading = headingByKind(results);
  const { configuration } = results.kind === "job" ? results : results.output;
  if (configuration) heading.facts.push(`configuration ${configurationName(configuration)}`);
  return heading;
}

function headingByKind(results: Results): Heading {
  const { name, trials } = results;
  switch (results.kind) {
    case "job": {
      const tasks = new Set(trials.map(({ taskPath }) => taskPath)).size;
      const [start] = trials.map(({ startedAt }) => startedAt).sort();
      return {
        title: `Job ${name}`,
        verdict: null,
        facts: [...(start ? [formatTime(start)] : []), ...sandboxFacts(trials)],
        messages: [],
        figures: [figure("Tasks", tasks), ...trialFigures(trials)],
      };
    }
    case "gate":
      return gateHeading(results.output, trials, auditFigures(results));
    case "audit": {
      const { tasks, findings } = results.output;
      const verdicts = judgementsOf(results).map(({ verdict }) => verdict);
      const worst = (["error", "fail"] as const).find((verdict) => verdicts.includes(verdict)) ?? "pass";
      const notOk = tasks.filter(({ ok }) => !ok).length;
      return {
        title: `Audit of ${count(tasks.length, "task")}`,
        verdict: verdictBadges[worst],
        facts: [`run ${name}`],
        messages: findings.map(findingMessage),
        figures: [figure("Tasks", tasks.length, `${notOk} not ok`), ...auditFigures(results)],
      };
    }
    case "parity": {
      const { adapter, version, ok, total, comparisons } = results.output;
      return {
        title: `Parity with ${adapter}`,
        verdict: verdictBadges[ok ? "pass" : "fail"],
        facts: [`version ${version}`, count(total, "comparison")],
        messages: [],
        figures: Object.entries(parityBadges).map(([outcome, { label }]) =>
          figure(label, comparisons.filter((comparison) => comparison.outcome === outcome).length),
        ),
      };
    }
  }
}

function gateHeading(gate: GateOutput, trials: readonly Trial[], audits: Figure[]): Heading {
  const { pr, headSha, baseSha, error } = gate;
  const commits = Object.entries({ head: headSha, base: baseSha });
  return {
    title: pr === null ? "Gate" : `Gate of pull request ${pr}`,
    verdict: isPlainDryRun(gate) ? { tone: "plain", label: "dry run" } : verdictBadges[gate.verdict],
    facts: [
      formatTime(gate.startedAt),
      ...commits.flatMap(([name, sha]) => (sha ? [`${name} ${sha.slice(0, 12)}`] : [])),
      ...sandboxFacts(trials),
      `run ${gate.runId}`,
    ],
    messages: [
      ...failureMessages(error),
      ...gate.findings.map(findingMessage),
      ...gate.notices.map((text) => message("plain", "note", text)),
    ],
    figures:
      error && gate.tasks.length === 0
        ? trialFigures(trials)
        : [figure("Tasks", gate.tasks.length, tally(gate)), ...audits, ...trialFigures(trials)],
  };
}

function trialFigures(trials: readonly Trial[]): Figure[] {
  if (trials.length === 0) return [];
  const { scored, errors, total } = toCell(trials);
  const skipped = total - scored - errors;
  const spending = spendingOf(trials);
  const ms = trials.reduce((sum, it) => sum + Date.parse(it.finishedAt) - Date.parse(it.startedAt), 0);
  const endings = `${scored} scored, ${count(errors, "error")}${skipped > 0 ? `, ${skipped} skipped` : ""}`;
  return [
    figure("Trials", total, endings),
    ...(spending.usage ? [figure("Cost", formatCost(spending), `tokens ${formatTokens(spending)}`)] : []),
    figure("Trial time", formatDuration(ms), "added up"),
  ];
}

function auditFigures(results: Results): Figure[] {
  const audits = judgementsOf(results).flatMap(({ audit }) => audit ?? []);
  const probes = audits.flatMap((it) => it.probes).filter(({ outcome }) => outcome !== "not-applicable");
  const won = probes.filter(({ outcome }) => outcome === "won").length;
  const sum = (key: "killed" | "total"): number => audits.reduce((n, { mutants }) => n + mutants[key], 0);
  return [
    ...(probes.length > 0 ? [figure("Cheat probes that won", won, `of ${probes.length} tried`)] : []),
    ...(sum("total") > 0 ? [figure("Mutants caught", sum("killed"), `of ${sum("total")} made`)] : []),
  ];
}

function sandboxFacts(trials: readonly Trial[]): string[] {
  return [...new Set(trials.map(({ sandbox }) => `sandbox ${sandbox}`))];
}

function formatTime(iso: string): string {
  return `${iso.slice(0, 16).replace("T", " ")} UTC`;
}
