import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Feedback } from "@benchgate/github";
import { codeBlock, gateToMarkdown, gateToText, tally } from "@benchgate/report";
import { writeJsonAtomic, exitCodeOfGate, exitCodes, type GateOutput } from "@benchgate/task";
import { addToSummary, type Job } from "./job.js";
import { withoutSecrets } from "./secrets.js";
import type { State } from "./state.js";

/** GitHub takes 1 MiB. */
const SUMMARY_BYTES = 1_000_000;

/** The comment and check run of the gate in `state`. A new check run's id is saved there. */
export function feedbackOf({ github, policy, jobUrl, stateFile }: Job, state: State): Feedback {
  return new Feedback(github, state.request, {
    command: policy.command,
    rerun: policy.rerun,
    jobUrl,
    checkId: state.checkId,
    onCheckRun: (checkId) => stateFile.save(Object.assign(state, { checkId })),
  });
}

/** Shows a gate's result everywhere, and gives the exit code. */
export async function publish(job: Job, feedback: Feedback, result: GateOutput): Promise<number> {
  const shown = withoutSecrets(result, job.env, job.upstream.token);
  const { problems, retry } = await feedback.conclude(shown);
  const unposted = problems.length > 0 ? `\n### Not posted\n\n${codeBlock(problems.join("\n"))}\n` : "";
  await addToSummary(job, gateToMarkdown(shown, { maxBytes: SUMMARY_BYTES }) + unposted);
  if (!retry) job.stateFile.clear();

  job.log(gateToText(shown, { color: false }));
  if (shown.verdict !== "pass")
    job.error(shown.error?.message ?? `Verdict: ${shown.verdict} (${tally(shown)})`);
  await setOutputs(job, shown);

  return Math.max(exitCodeOfGate(result), retry ? exitCodes.infrastructure : 0);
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
