import { summarize, type RunOutput, type Trial } from "@benchgate/task";
import { configurationLines } from "../configuration.js";
import { oneLine } from "../printable.js";
import { meanLines } from "../ranking.js";
import { failureRemark, trialRemarks } from "../remarks.js";
import { totalLines } from "../summaries.js";
import { trialTable } from "../trial-table.js";
import { agentLabel } from "../words.js";
import { page, section, table, warningLines, type TerminalOptions } from "./style.js";

/** A larger job's table would scroll its means away. Its trials are in the job's folder. */
const MOST_ROWS = 100;

export function runToText(
  { jobDir, configuration, trials, summaries, headlines }: RunOutput,
  options: TerminalOptions,
): string {
  const shown =
    trials.length <= MOST_ROWS ? trials : trials.filter((trial) => trial.error).slice(0, MOST_ROWS);
  const where = `Sandbox: ${trials[0]?.sandbox ?? "none"}. Results: ${jobDir}`;
  return page(
    table(trialTable(shown), options),
    ...details(shown, options),
    warningLines(trials, options),
    [
      ...meanLines(summaries),
      ...datasetLines(trials),
      ...headlines.filter(({ figures }) => figures.scored !== 0).map(headlineLine),
      ...totalLines(summaries),
      ...configurationLines(configuration),
      where,
    ].map(oneLine),
  );
}

/** Each data set's own means, where a job has several. */
function datasetLines(trials: readonly Trial[]): string[] {
  const names = [...new Set(trials.map((trial) => trial.dataset))];
  if (names.length < 2) return [];
  return names.flatMap((name) =>
    meanLines(summarize(trials.filter((trial) => trial.dataset === name))).map(
      (line) => `${name === undefined ? "In no data set" : `In ${name}`}, ${line}`,
    ),
  );
}

function headlineLine(headline: RunOutput["headlines"][number]): string {
  const figures = Object.entries(headline.figures).map(
    ([name, value]) => `${name} ${Number(value.toFixed(4))}`,
  );
  return `${agentLabel(headline)} by ${headline.verifier}'s own measures: ${figures.join(", ")}`;
}

/** Trials that have the same to say, such as that a key is missing, say it once. */
function details(trials: readonly Trial[], options: TerminalOptions): string[][] {
  const alike = new Map<string, { first: Trial; more: number }>();
  const remarksOf = (trial: Trial): Parameters<typeof section>[1] => [
    ...(trial.error ? [failureRemark(trial.error)] : []),
    ...trialRemarks(trial),
  ];
  for (const trial of trials.filter(({ error }) => error?.kind !== "interrupted")) {
    const key = JSON.stringify(remarksOf(trial));
    const seen = alike.get(key);
    alike.set(key, seen ? { ...seen, more: seen.more + 1 } : { first: trial, more: 0 });
  }
  return [...alike.values()].map(({ first, more }) =>
    section(more > 0 ? `${first.name} and ${more} more` : first.name, remarksOf(first), options),
  );
}
