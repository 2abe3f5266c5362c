import { posix } from "node:path";
import { clip, gateToMarkdown, printable, tally } from "@benchgate/report";
import { hasErrors, type GatedTask, type GateOutput } from "@benchgate/task";
import type { GitHub } from "./client.js";
import type { GateRequest } from "./request.js";

const SUMMARY_BYTES = 65_535;
const ANNOTATIONS_A_REQUEST = 50;
const MOST_ANNOTATIONS = 250;

interface Annotation {
  path: string;
  start_line: number;
  end_line: number;
  annotation_level: "failure" | "warning";
  title: string;
  message: string;
}

/** Gives the check run's id. The free stages have their own name, so that they never satisfy a rule that asks for a gate. */
export async function startCheckRun(
  { api, repo }: GitHub,
  { sha, thread }: GateRequest,
  jobUrl: string | undefined,
): Promise<number> {
  const name = thread ? "benchgate" : "benchgate (free stages)";
  const { data } = await api.checks.create({
    ...repo,
    name,
    head_sha: sha,
    status: "in_progress",
    details_url: jobUrl,
  });
  return data.id;
}

export async function completeCheckRun({ api, repo }: GitHub, id: number, result: GateOutput): Promise<void> {
  const waits = awaitsConfirmation(result);
  const title = waits
    ? "Paid agents wait for tasks=A,B or tasks=all"
    : `${result.verdict}: ${result.error ? result.error.kind : tally(result)}`;
  const summary = gateToMarkdown(result, { maxBytes: SUMMARY_BYTES });
  const annotations = annotationsOf(result);
  // Neutral would satisfy a required check.
  const unpassed = ["interrupted", "replaced"].includes(result.error?.kind ?? "") ? "cancelled" : "failure";
  const conclusion = waits ? "action_required" : result.verdict === "pass" ? "success" : unpassed;
  do {
    const output = { title, summary, annotations: annotations.splice(0, ANNOTATIONS_A_REQUEST) };
    await api.checks.update({ ...repo, check_run_id: id, status: "completed", conclusion, output });
  } while (annotations.length > 0);
}

/** Whether nothing has failed, and the paid agents are all that is left to do. */
function awaitsConfirmation({ tasks, findings, error }: GateOutput): boolean {
  const marks = tasks.flatMap(({ trials }) => trials).flatMap((trial) => trial.marks);
  const hasFailed = ({ verdict, error: own }: GatedTask): boolean =>
    verdict === "fail" || (own !== null && own.kind !== "difficulty-not-measured");
  const failed = error !== null || hasErrors(findings) || tasks.some(hasFailed);
  return !failed && marks.some(({ kind }) => kind === "not-confirmed");
}

/** Errors first. GitHub shows an annotation as plain text. */
function annotationsOf({ tasks, findings: own }: GateOutput): Annotation[] {
  return [{ path: ".", findings: own.filter(({ file }) => file !== undefined) }, ...tasks]
    .flatMap(({ path, findings }) =>
      findings.map(({ rule, severity, message, file = "task.toml", line = 1 }): Annotation => ({
        path: posix.join(path, file),
        start_line: line,
        end_line: line,
        annotation_level: severity === "error" ? "failure" : "warning",
        title: clip(rule, 200),
        message: clip(printable(message), 4000),
      })),
    )
    .sort((a, b) => a.annotation_level.localeCompare(b.annotation_level))
    .slice(0, MOST_ANNOTATIONS);
}
