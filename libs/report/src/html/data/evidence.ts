import { isControl, type ReadTrialFiles, type Trial, type TrialFiles } from "@benchgate/task";
import { count } from "../../words.js";
import type { Evidence } from "../page/page-data.js";
import { fellShort } from "./cells.js";
import { embed, shown } from "./messages.js";
import { readSteps } from "./trajectory.js";

/** For the failed tests, logs and trajectories of all trials together. */
export const EVIDENCE_MIB = 16;
const MOST_FAILED_TESTS = 200;

/** Reads trials' files, the most wanted first, until the budget is spent. */
export async function gatherEvidence(
  trials: readonly Trial[],
  read: ReadTrialFiles,
): Promise<Map<Trial, Evidence>> {
  const gathered = new Map<Trial, Evidence>();
  let left = EVIDENCE_MIB * 1024 * 1024;
  for (const trial of trials.toSorted((a, b) => rankOf(a) - rankOf(b))) {
    const evidence = toEvidence(trial, await read(trial));
    left -= Buffer.byteLength(embed(evidence));
    if (left < 0) break;
    gathered.set(trial, evidence);
  }
  return gathered;
}

function rankOf(trial: Trial): number {
  if (fellShort(trial)) return isControl(trial.agent) ? 0 : 2;
  return trial.status === "error" ? 1 : 3;
}

function toEvidence({ failedTests, logTail }: Trial, files: TrialFiles): Evidence {
  const evidence: Evidence = {
    failedTests: failedTests.slice(0, MOST_FAILED_TESTS).map((name) => shown(name, 500)),
    logs: files.logs.map(({ name, text }) => ({ name: shown(name), text: shown(text, Infinity) })),
    trajectories: [],
    omissions: files.omissions.map((text) => shown(text)),
  };
  if (failedTests.length > MOST_FAILED_TESTS)
    evidence.omissions.push(count(failedTests.length - MOST_FAILED_TESTS, "more failed test"));
  if (logTail && !files.logs.some(({ name }) => /(^|\/)verifier\//.test(name)))
    evidence.logs.unshift({ name: "The end of the tests' output", text: shown(logTail, 8000) });
  for (const { name, text } of files.trajectories) {
    const [, step] = /^steps\/([^/]+)\//.exec(name) ?? [];
    const of = step === undefined ? "" : ` of ${shown(step, 200)}`;
    try {
      const { steps, total } = readSteps(text);
      evidence.trajectories.push({ title: `Trajectory${of}`, steps });
      if (total > steps.length)
        evidence.omissions.push(
          `${count(total - steps.length, "step")} in the middle of the trajectory${of}`,
        );
    } catch {
      evidence.omissions.push(`${shown(name)}, which is not valid ATIF`);
    }
  }
  return evidence;
}
