import { groupBy, summarize, type RunOutput, type Trial } from "@benchgate/task";
import { configurationLines } from "../configuration.js";
import { oneLine } from "../printable.js";
import { failureRemark, trialRemarks, type Remark } from "../remarks.js";
import { meanLines, totalLines } from "../summaries.js";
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
  const byName = [...groupBy(trials, (trial) => trial.dataset)];
  if (byName.length < 2) return [];
  return byName.flatMap(([name, own]) =>
    meanLines(summarize(own)).map(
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
  const told = trials.filter(({ error }) => error?.kind !== "interrupted");
  return [...groupBy(told, (trial) => JSON.stringify(remarksOf(trial))).values()].map(([first, ...others]) =>
    section(
      others.length > 0 ? `${first.name} and ${others.length} more` : first.name,
      remarksOf(first),
      options,
    ),
  );
}

function remarksOf(trial: Trial): Remark[] {
  return [...(trial.error ? [failureRemark(trial.error)] : []), ...trialRemarks(trial)];
}
