import { summarize, type GatedTask, type GateOutput, type Severity } from "@benchgate/task";
import { configurationName } from "../configuration.js";
import { agentsOf, isPlainDryRun, paidTrials, tally } from "../gate-view.js";
import { findingRemark } from "../remarks.js";
import { meanLines, totalLines } from "../summaries.js";
import { count, distinctWarnings } from "../words.js";
import { folded, taskDetails } from "./details.js";
import { clip, codeBlock, codeSpan } from "./escape.js";
import { shrinking, WHOLE, type Shape } from "./shapes.js";
import { badges, taskTable, trialsTable } from "./tables.js";

/** Characters of each block that is always shown, once the whole does not fit. */
const BLOCK_LENGTH = 3000;

export interface MarkdownOptions {
  /** The most bytes of UTF-8, from 60,000 up. The verdict and the totals are kept, then the failures. */
  maxBytes?: number;
  /** For a gate that has not ended: Markdown that says how far it is, shown in place of the verdict. */
  progress?: string;
}

export function gateToMarkdown(output: GateOutput, options: MarkdownOptions = {}): string {
  const { maxBytes = Infinity, progress } = options;
  let markdown = render(output, WHOLE, progress);
  for (const shape of shrinking(output.tasks.length)) {
    if (Buffer.byteLength(markdown) <= maxBytes) break;
    markdown = render(output, shape, progress);
  }
  return markdown;
}

function render(output: GateOutput, shape: Shape, progress: string | undefined): string {
  const textBlock = (lines: readonly string[]): string =>
    lines.length > 0 ? codeBlock(clip(lines.join("\n"), shape === WHOLE ? Infinity : BLOCK_LENGTH)) : "";
  const paid = paidTrials(output);
  const warnings = distinctWarnings(output.tasks.flatMap((task) => task.trials));
  const ownFindings = (wanted: Severity): string[] =>
    output.findings
      .filter(({ severity }) => severity === wanted)
      .map(findingRemark)
      .map(({ label, text }) => `${label}: ${text}`);
  const notes = textBlock([
    ...ownFindings("warning"),
    ...output.notices,
    ...warnings.map(({ message }) => message),
  ]);
  const easy = output.tasks.filter((task) => task.findings.some(({ rule }) => rule === "too-easy"));
  const failures = output.tasks.filter(isFailure).slice(0, shape.failures);
  const others = shape.others ? output.tasks.filter((task) => !isFailure(task)) : [];
  const shown = [...failures, ...others];

  const blocks = [
    `## benchgate: ${progress === undefined ? verdictOf(output) : "⏳ running"}`,
    progress ?? textBlock(output.error ? [output.error.message] : []),
    progress === undefined && (!output.error || output.tasks.length > 0) && `Tasks: ${tally(output)}.`,
    textBlock(ownFindings("error")),
    shown.length > 0 &&
      (shape.failureDetail > 0
        ? taskTable(shown, agentsOf(output), progress !== undefined)
        : shown.map(({ verdict, path }) => `- ${badges[verdict]} ${codeSpan(path)}`).join("\n")),
    shape !== WHOLE && omissions(output.tasks.length - shown.length),
    paid.length > 0 && textBlock([...meanLines(summarize(paid)), ...totalLines(output.summaries)]),
    easy.length > 0 &&
      `**${count(easy.length, "task")} may be too easy:**\n\n${textBlock(easy.map(({ path }) => path))}`,
    ...failures.flatMap((task) => taskDetails(task, output, shape.failureDetail)),
    ...others.flatMap((task) => taskDetails(task, output, shape.otherDetail)),
    shape.trials && paid.length > 0 && folded("Trials of paid agents", trialsTable(paid)),
    notes && `### Notes\n\n${notes}`,
    factsOf(output),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

function isFailure({ verdict }: GatedTask): boolean {
  return verdict === "fail" || verdict === "error";
}

function verdictOf(output: GateOutput): string {
  return isPlainDryRun(output) ? "dry run" : badges[output.verdict];
}

function omissions(tasks: number): string {
  const unlisted = tasks > 0 ? `, without ${count(tasks, "task")}` : "";
  return `_Shortened to fit${unlisted}. The result file has everything._`;
}

function factsOf({ pr, headSha, baseSha, configuration, tasks, runId }: GateOutput): string {
  const [trial] = tasks.flatMap((task) => task.trials);
  const facts = [
    pr !== null && `Pull request ${pr}`,
    headSha !== null && `head ${codeSpan(headSha)}`,
    baseSha !== null && `base ${codeSpan(baseSha.slice(0, 12))}`,
    configuration && `configuration ${codeSpan(clip(configurationName(configuration), 200))}`,
    trial && `sandbox ${codeSpan(clip(trial.sandbox, 100))}`,
    runId && `run ${codeSpan(runId)}`,
  ];
  return facts.filter(Boolean).join(" · ");
}
