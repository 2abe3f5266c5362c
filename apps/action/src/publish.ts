import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Feedback } from "@benchgate/github";
import { codeBlock, gateToMarkdown, gateToText, tally } from "@benchgate/report";
import { writeJsonAtomic, exitCodeOfGate, exitCodes, type Failure, type GateOutput } from "@benchgate/task";
import { input } from "./inputs.js";
import { addToSummary, type Job } from "./job.js";
import { clearState } from "./state.js";

/** GitHub takes 1 MiB. */
const SUMMARY_BYTES = 1_000_000;

/** Shows a gate's result everywhere, and gives the exit code. */
export async function publish(job: Job, feedback: Feedback, result: GateOutput): Promise<number> {
  const shown = withoutSecrets(job, result);
  const { problems, retry } = await feedback.conclude(shown);
  const unposted = problems.length > 0 ? `\n### Not posted\n\n${codeBlock(problems.join("\n"))}\n` : "";
  await addToSummary(job, gateToMarkdown(shown, { maxBytes: SUMMARY_BYTES }) + unposted);
  if (!retry) clearState(job);

  job.log(gateToText(shown, { color: false }));
  if (shown.verdict !== "pass")
    job.error(shown.error?.message ?? `Verdict: ${shown.verdict} (${tally(shown)})`);
  await setOutputs(job, shown);

  return Math.max(exitCodeOfGate(result), retry ? exitCodes.infrastructure : 0);
}

/** The runner hides secrets in its log, but nothing does in a comment. Only messages of ours can hold these. */
export function withoutSecrets({ env, upstream }: Job, result: GateOutput): GateOutput {
  const replacing = (name: string, secret: string, before: string, after: string) => {
    const value = input(env, name).replace(/[^\w-]/g, "\\$&");
    return (text: string): string =>
      value ? text.replace(new RegExp(before + value + after, "gi"), secret) : text;
  };
  const replacements = [
    replacing("repo-path", "DEPLOY_REPO_PATH", "(?<![\\w./-])", "(?![\\w-])"),
    replacing("ssh-user", "DEPLOY_USER", "(?<![\\w./-])", "(?=@)"),
    replacing("ssh-user", "DEPLOY_USER", "(?<=/home/)", "(?![\\w-])"),
    replacing("ssh-host", "DEPLOY_HOST", "(?<![\\w./-])", "(?![\\w-])"),
  ];
  const hide = (text: string): string =>
    replacements.reduce((hidden, replace) => replace(hidden), text).replaceAll(upstream.token, "***");
  const hideIn = (error: Failure | null): Failure | null =>
    error && { ...error, message: hide(error.message) };
  return {
    ...result,
    error: hideIn(result.error),
    notices: result.notices.map(hide),
    tasks: result.tasks.map((task) => ({ ...task, error: hideIn(task.error) })),
  };
}

async function setOutputs({ env, setOutput }: Job, result: GateOutput): Promise<void> {
  setOutput("verdict", result.verdict);
  setOutput("difficulty-measured", String(result.difficultyMeasured));
  setOutput("cost", result.costUsd === null ? "" : String(Number(result.costUsd.toFixed(6))));
  setOutput("run-dir", result.runDir ?? "");
  // A new folder, so that no step can mistake an earlier run's files for these.
  const folder = await mkdtemp(join(env.RUNNER_TEMP || tmpdir(), "benchgate-"));
  const [resultFile, reportFile] = [join(folder, "result.json"), join(folder, "report.md")];
  await writeJsonAtomic(resultFile, result);
  await writeFile(reportFile, gateToMarkdown(result));
  setOutput("result-file", resultFile);
  setOutput("report-file", reportFile);
}
