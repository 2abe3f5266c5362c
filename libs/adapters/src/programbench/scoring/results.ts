import { SuiteStepFailure, type SuiteResults, type SuiteStepRecord } from "@benchgate/kit";
import { taskError } from "@benchgate/task";
import type { Branch } from "../benchmark/instance.js";
import type { EvalFile, Row } from "./eval-file.js";
import { type Plan, type SavedReport, type Suite, bestOf } from "./plan.js";

export function evalFileOf(plan: Plan, { buildLog, runs }: SuiteResults<Suite, SavedReport>): EvalFile {
  const file: EvalFile = {
    test_results: [],
    error_code: null,
    error_details: null,
    log: buildLog.map(logEntry),
    solution_branch: "submission",
    test_branches: plan.suites.map(({ name }) => name),
    test_branch_errors: {},
    executable_hash: plan.executableHash,
    warnings: [],
  };
  if (runs instanceof SuiteStepFailure) {
    const test_results = plan.suites.flatMap((branch) => notRun(branch, branch.tests, runs.code));
    return { ...file, test_results, error_code: runs.code, error_details: runs.message };
  }
  file.test_results = runs.flatMap(({ suite, attempts, log }) => {
    file.log.push(...log.map((record) => ({ ...logEntry(record), branch: suite.name })));
    const best = bestOf(attempts);
    if (!(best instanceof SuiteStepFailure)) return reportedRows(suite, best, file.warnings);
    file.test_branch_errors[suite.name] = [{ error_code: best.code, error_details: best.message }];
    return notRun(suite, suite.tests, best.code);
  });
  return file;
}

/** The report's rows, and one for each expected test that it lacks. */
function reportedRows(branch: Branch, { rows, path }: SavedReport, warnings: string[]): Row[] {
  if (!Array.isArray(rows)) {
    const message = `The report of branch ${branch.name}, ${path}, is not JUnit XML: ${rows.unreadable}. Upstream gives no result for that either. Look for what stopped or disturbed its writer.`;
    throw taskError("report-malformed", message);
  }
  const reported = new Set(rows.map(({ name }) => name));
  const ignored = new Set(branch.ignoredTests);
  const listed = new Set(branch.tests);
  const unlisted = [...reported].filter((name) => !listed.has(name) && !ignored.has(name)).length;
  if (unlisted > 0) warnings.push(`branch ${branch.name}: tests.json does not list ${unlisted} of its tests`);
  const missing = branch.tests.filter((name) => !reported.has(name) && !ignored.has(name));
  return rows.concat(notRun(branch, missing, "missing_from_junit_xml"));
}

function notRun(branch: Branch, names: readonly string[], error_code: string): Row[] {
  return names.map((name) => ({ name, branch: branch.name, status: "not_run", extra: { error_code } }));
}

function logEntry({ name, script, seconds, output, exitCode }: SuiteStepRecord): Record<string, unknown> {
  return {
    step: name,
    command: script,
    wall_time: seconds,
    output,
    returncode: exitCode ?? -1,
    exception_info: exitCode === null ? "timed out" : "",
  };
}
