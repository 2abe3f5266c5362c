import { hasErrors, type Failure, type GatedTask, type GateOutput } from "@benchgate/task";

/**
 * A task's verdict and error, from all that is known of it so far. The gate cannot tell if a stage could not,
 * or if a trial failed on our side. A trial's error of the task's making is a stage's to report as a finding.
 */
export function judgeTask(
  { findings, trials }: GatedTask,
  stageError?: Failure,
): Pick<GatedTask, "verdict" | "error"> {
  const error = stageError ?? trials.find(({ error }) => error && error.owner !== "task")?.error ?? null;
  if (error) return { verdict: "error", error };
  return { verdict: hasErrors(findings) ? "fail" : "pass", error };
}

export function gateVerdict({ tasks, findings }: GateOutput): GateOutput["verdict"] {
  if (tasks.some(({ verdict }) => verdict === "error")) return "error";
  return hasErrors(findings) || tasks.some(({ verdict }) => verdict === "fail") ? "fail" : "pass";
}
