import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { runSuites, SuiteStepFailure, type SuiteResults } from "@benchgate/kit";
import type { Score, Services, Verifier, VerifierContext } from "@benchgate/registry";
import { type Note, tailOf, taskError, writeJsonAtomic } from "@benchgate/task";
import { type FindBlob, blobFinder } from "../benchmark/blobs.js";
import { activeBranches, readInstanceOfTask } from "../benchmark/instance.js";
import { RERUN_PLUGIN } from "./build.js";
import { countedRows, fullName, leaderboardTally, miscounts, tally } from "./counting.js";
import { type EvalFile, evalFileIn } from "./eval-file.js";
import { headline } from "./headline.js";
import type { ScoringOptions } from "./options.js";
import { Plan, type SavedReport, type Suite } from "./plan.js";
import { evalFileOf } from "./results.js";

export function createVerifier(services: Services, options: ScoringOptions): Verifier {
  const findBlob = blobFinder(services, options);
  return { readsSubmission: true, headline, verify: (context) => verify(context, findBlob, options) };
}

async function verify(context: VerifierContext, findBlob: FindBlob, options: ScoringOptions): Promise<Score> {
  const { task, logsDir, signal } = context;
  const { unlistedTests } = options;
  const instance = await readInstanceOfTask(task);
  const suites: Suite[] = [];
  for (const branch of activeBranches(instance)) {
    suites.push({ ...branch, blob: await findBlob(instance.id, branch.name, signal, task.dir) });
  }
  if (suites.length === 0) throw noTests(task.dir);

  const plan = new Plan(instance, suites, options, context);
  const results = await runSuites(context, plan);
  const file = evalFileOf(plan, results);
  const path = evalFileIn(logsDir, instance.id);
  await mkdir(dirname(path), { recursive: true });
  await writeJsonAtomic(path, file);

  const rows = countedRows(instance, file, unlistedTests);
  if (rows.length === 0) throw noTests(task.dir);
  const { reward, ...tests } = tally(rows);
  return {
    reward,
    rewards: { reward },
    tests,
    failedTests: rows.filter(({ status }) => status !== "passed" && status !== "skipped").map(fullName),
    logTail: logTailOf(results, rows.find(({ status }) => status !== "passed")?.branch),
    warnings: [...results.warnings, ...miscounts(instance, file, unlistedTests), ...notesOn(file, plan)],
    details: {
      instance: instance.id,
      unlistedTests,
      reruns: plan.reruns,
      cpus: plan.cpus,
      leaderboardScore: leaderboardTally(rows).reward,
      ...(file.error_code !== null && { buildError: file.error_code }),
    },
  };
}

function noTests(taskDir: string): Error {
  const message = `${join(taskDir, "tests", "tests.json")} leaves no test to count, so there is no score. List a test that is not ignored.`;
  return taskError("no-tests", message);
}

/** Of the failed build, or of the last step of a branch. */
function logTailOf({ runs }: SuiteResults<Suite, SavedReport>, branch: string | undefined): string {
  if (runs instanceof SuiteStepFailure) return `${runs.code}\n${tailOf(runs.message)}`;
  return tailOf(runs.find(({ suite }) => suite.name === branch)?.log.at(-1)?.output ?? "");
}

function notesOn(file: EvalFile, plan: Plan): Note[] {
  const notes: Note[] = [];
  if (file.error_code === null && !plan.reruns) {
    const message = `pip could not install ${RERUN_PLUGIN}, so no failed test was run again, and a flaky one may have cost a point. Give the verifier a network, or put that package in the image.`;
    notes.push({ kind: "no-reruns", message });
  }
  if (file.error_code === "seed_git_failed" && /ownership|not in a git dir/.test(file.error_details ?? "")) {
    const message =
      "git refused the submission, which scores 0 upstream too. That happens if its files belong to another user than root, or the archive has no entry for ./ itself. Pack it with tar --owner 0 --group 0 -C FOLDER . and score it again.";
    notes.push({ kind: "submission-owner", message });
  }
  const failed = Object.entries(file.test_branch_errors).map(
    ([name, [error]]) => `${name} (${error?.error_code ?? ""})`,
  );
  if (failed.length > 0) {
    const message = `These branches gave no report in two attempts, so their tests count as not run: ${failed.join(", ")}.`;
    notes.push({ kind: "branch-failed", message });
  }
  return notes;
}
