import { groupBy, type Comparison, type Failure, type Results, type Trial } from "@benchgate/task";
import { XMLBuilder } from "fast-xml-parser";
import { fellShort } from "../html/data/cells.js";
import { judgementsOf } from "../html/data/judged.js";
import { shown } from "../html/data/messages.js";
import { differencesOf } from "../html/data/parity.js";
import { findingRemark } from "../remarks.js";
import { agentLabel, count, outcomeOf } from "../words.js";

const TEXT_LENGTH = 16_000;

// eslint-disable-next-line @typescript-eslint/no-deprecated -- It re-exports the package that it names instead.
const builder = new XMLBuilder({
  format: true,
  ignoreAttributes: false,
  attributesGroupName: "$",
  attributeNamePrefix: "",
  suppressBooleanAttributes: false,
  // The builder leaves a line break in an attribute as it is, and a parser reads that as a space.
  processEntities: false,
  tagValueProcessor: (_, value) => escape(value),
  attributeValueProcessor: (_, value) => escape(value).replaceAll("\n", "&#10;"),
});

interface TestCase {
  suite: string;
  name: string;
  seconds?: number;
  ending: { tag: "failure" | "error" | "skipped"; message: string } | null;
  lines: readonly string[];
}

/** A test case for each trial of a job, task of a gate or an audit, or comparison. */
export function toJunit(results: Results): string {
  const cases = casesOf(results);
  // Work that did not end must not look like a pass.
  const stopped = results.kind === "gate" ? results.output.error?.message : results.unfinished;
  const unfinished = stopped ? { tag: "error" as const, message: stopped } : null;
  if (unfinished) cases.push({ suite: "benchgate", name: results.kind, ending: unfinished, lines: [] });
  // Nor must a gate that fails for what is no one task's.
  for (const finding of results.kind === "gate" ? results.output.findings : []) {
    if (finding.severity !== "error") continue;
    const ending = { tag: "failure" as const, message: finding.rule };
    cases.push({ suite: "gate", name: finding.file ?? finding.rule, ending, lines: [finding.message] });
  }
  const testsuite = [...groupBy(cases, ({ suite }) => suite)].map(([name, own]) => ({
    $: totals(name, own),
    testcase: own.map(elementOf),
  }));
  return builder.build({
    "?xml": { $: { version: "1.0", encoding: "UTF-8" } },
    testsuites: { $: totals(results.name, cases), testsuite },
  });
}

function casesOf(results: Results): TestCase[] {
  if (results.kind === "job") return results.trials.map(trialCase);
  if (results.kind === "parity") return results.output.comparisons.map(comparisonCase);
  return judgementsOf(results).map(({ path, verdict, error, findings }) => {
    const rules = new Set(findings.flatMap(({ severity, rule }) => (severity === "error" ? rule : [])));
    const endings = {
      pass: null,
      fail: { tag: "failure", message: [...rules].join(", ") },
      error: errorEnding(error),
      skipped: { tag: "skipped", message: "The task was not tested." },
    } as const;
    const lines = findings.map(findingRemark).map(({ label, text }) => `${label}: ${text}`);
    return { suite: results.kind, name: path, ending: endings[verdict], lines };
  });
}

function trialCase(trial: Trial): TestCase {
  const marks = trial.marks.map(({ message }) => message);
  const endings = {
    scored: fellShort(trial) ? { tag: "failure" as const, message: `reward ${outcomeOf(trial)}` } : null,
    error: errorEnding(trial.error),
    skipped: { tag: "skipped" as const, message: marks.join(" ") },
  };
  const ending = endings[trial.status];
  const failed = trial.failedTests.map((name) => `Failed: ${name}`);
  return {
    suite: agentLabel(trial),
    name: trial.attempt > 1 ? `${trial.taskPath} (attempt ${trial.attempt})` : trial.taskPath,
    seconds: (Date.parse(trial.finishedAt) - Date.parse(trial.startedAt)) / 1000,
    ending,
    lines: ending ? [...marks, ...failed, ...(trial.logTail ? [trial.logTail] : [])] : marks,
  };
}

function comparisonCase(comparison: Comparison): TestCase {
  const { instance, submission, outcome, error, upstreamAborted, differences } = comparison;
  const endings = {
    agree: null,
    differ: { tag: "failure", message: error?.message ?? count(differences.length, "differing test") },
    error: errorEnding(error),
    "upstream-aborted": { tag: "skipped", message: upstreamAborted ?? "" },
  } as const;
  return {
    suite: "parity",
    name: submission === null ? instance : `${instance} (${submission})`,
    ending: endings[outcome],
    lines: differencesOf(comparison).map(
      ([test, ours, theirs]) => `${test}: ours ${ours}; upstream's ${theirs}`,
    ),
  };
}

function errorEnding(error: Failure | null): TestCase["ending"] {
  return { tag: "error", message: error ? `${error.kind}: ${error.message}` : "" };
}

function elementOf({ suite, name, seconds = 0, ending, lines }: TestCase): object {
  const text = lines.join("\n");
  const $ = { classname: suite, name, time: seconds };
  if (ending) return { $, [ending.tag]: { $: { message: ending.message }, "#text": text } };
  return text ? { $, "system-out": text } : { $ };
}

function totals(name: string, cases: readonly TestCase[]): object {
  const n = (tag: string): number => cases.filter(({ ending }) => ending?.tag === tag).length;
  return {
    name,
    tests: cases.length,
    failures: n("failure"),
    errors: n("error"),
    skipped: n("skipped"),
    time: cases.reduce((sum, { seconds = 0 }) => sum + seconds, 0).toFixed(3),
  };
}

/** XML has no way to write most control characters, a lone surrogate, U+FFFE or U+FFFF. */
function escape(value: unknown): string {
  return shown(String(value), TEXT_LENGTH)
    .replace(/[\p{Cs}\uFFFE\uFFFF]/gu, "\uFFFD")
    .replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}
