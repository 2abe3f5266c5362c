import type { AuditOutput, Comparison, Results, Trial } from "@benchgate/task";
import { stringify } from "csv-stringify/sync";

type Value = string | number | boolean | null | undefined;
type Columns<Row> = Readonly<Record<string, (row: Row) => Value>>;

const trialColumns: Columns<Trial> = {
  trial: (it) => it.name,
  task: (it) => it.taskPath,
  agent: (it) => it.agent,
  model: (it) => it.model,
  attempt: (it) => it.attempt,
  status: (it) => it.status,
  reward: (it) => it.reward,
  tests_passed: (it) => it.tests?.passed,
  tests_total: (it) => it.tests?.total,
  started_at: (it) => it.startedAt,
  seconds: (it) => (Date.parse(it.finishedAt) - Date.parse(it.startedAt)) / 1000,
  input_tokens: (it) => it.usage?.inputTokens,
  output_tokens: (it) => it.usage?.outputTokens,
  cost_usd: (it) => it.costUsd,
  marks: (it) => it.marks.map(({ kind }) => kind).join(" "),
  error_kind: (it) => it.error?.kind,
  error_owner: (it) => it.error?.owner,
  error: (it) => it.error?.message,
  variant: (it) => it.variant,
  dataset: (it) => it.dataset,
  cached: (it) => it.cached,
  warnings: (it) => [...new Set(it.warnings.map(({ kind }) => kind))].join(" "),
};

const auditColumns: Columns<AuditOutput["tasks"][number]> = {
  task: (it) => it.path,
  ok: (it) => it.ok,
  rules: (it) => [...new Set(it.findings.map(({ rule }) => rule))].join(" "),
  probes_won: (it) => it.probes.flatMap(({ name, outcome }) => (outcome === "won" ? name : [])).join(" "),
  mutants_caught: (it) => it.mutants.killed,
  mutants_total: (it) => it.mutants.total,
  error: (it) => it.error?.message,
};

const parityColumns: Columns<Comparison> = {
  instance: (it) => it.instance,
  submission: (it) => it.submission,
  outcome: (it) => it.outcome,
  our_reward: (it) => it.ours?.reward,
  upstream_reward: (it) => it.upstream?.reward,
  differing_tests: (it) => it.differences.length,
  error: (it) => it.error?.message ?? it.upstreamAborted,
};

/** A row for each trial, audited task or comparison, as RFC 4180 has it. */
export function toCsv(results: Results): string {
  if (results.kind === "audit") return table(auditColumns, results.output.tasks);
  if (results.kind === "parity") return table(parityColumns, results.output.comparisons);
  return table(trialColumns, results.trials);
}

function table<Row>(columns: Columns<Row>, rows: readonly Row[]): string {
  const records = rows.map((row) => Object.values(columns).map((read) => read(row)));
  return stringify([Object.keys(columns), ...records], {
    record_delimiter: "\r\n",
    // Some spreadsheets split at a semicolon or a tab.
    quoted_match: /[;\t\r\n]/,
    cast: { boolean: String, string: withoutFormula },
  });
}

/**
 * A spreadsheet runs text that starts like a formula, even in quotes, unless an apostrophe is before it.
 * The library's `escape_formulas` misses a formula after a blank.
 */
function withoutFormula(text: string): string {
  return /^(?:[\t\r]|\s*[=+\-@])/.test(text) ? `'${text}` : text;
}
