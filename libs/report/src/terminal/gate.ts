import { summarize, type GateOutput } from "@benchgate/task";
import { configurationLines } from "../configuration.js";
import { agentsOf, cellOf, changeOf, isPlainDryRun, paidTrials, tally } from "../gate-view.js";
import { oneLine } from "../printable.js";
import { findingRemark, taskRemarks } from "../remarks.js";
import { meanLines, totalLines } from "../summaries.js";
import { trialTable } from "../trial-table.js";
import { count } from "../words.js";
import { headedTable, page, paint, section, warningLines, type TerminalOptions } from "./style.js";

/** Leaves out the gate's own error and its notices, which a command prints to standard error. */
export function gateToText(output: GateOutput, options: TerminalOptions): string {
  const { pr, headSha, baseSha, tasks, runDir } = output;
  if (headSha === null || baseSha === null) return "";
  const agents = agentsOf(output);
  const trials = tasks.flatMap((task) => task.trials);
  const paid = paidTrials(output);
  const rows = tasks.map((task) => [
    task.path,
    changeOf(task),
    ...agents.map((agent) => cellOf(task, agent)),
    task.verdict,
  ]);
  const subject = pr === null ? "Head" : `Pull request ${pr} at`;
  const sandbox = trials[0] ? `, on the ${trials[0].sandbox} sandbox` : "";
  const ending = isPlainDryRun(output)
    ? `Dry run: ${count(tasks.length, "task")} changed, and nothing was run.`
    : `Verdict: ${paint(output.verdict, options)}${output.error && tasks.length === 0 ? "" : ` (${tally(output)})`}`;
  return page(
    [
      `${subject} ${headSha.slice(0, 12)}, against ${baseSha.slice(0, 12)}${sandbox}`,
      ...configurationLines(output.configuration),
    ],
    headedTable([["task", "change", ...agents, "verdict"], ...rows], options),
    headedTable(trialTable(paid), options),
    [...meanLines(summarize(paid)), ...totalLines(output.summaries)].map(oneLine),
    ...tasks.map((task) => section(task.path, taskRemarks(task, output), options)),
    section("The change as a whole", output.findings.map(findingRemark), options),
    warningLines(trials, options),
    [ending, ...(runDir === null ? [] : [`Results: ${oneLine(runDir)}`])],
  );
}
