import { BenchgateError, codeOf, infrastructureError, isBenchgateError, messageOf } from "@benchgate/task";

/** The engine's answer of an error. It is an infrastructure error, unless a caller blames the task by `status` and `said`. */
export class Refusal extends BenchgateError {
  constructor(
    task: string,
    readonly said: string,
    readonly status = 200,
  ) {
    const full = /no space left on device/i.test(said);
    const fix = full ? "Free some space on the engine's disk" : "Check the engine's log";
    const message = `The container engine failed to ${task}: ${said.trim()}. ${fix} and run again.`;
    super("infrastructure", full ? "disk-full" : "engine-failed", message);
  }
}

/** Whether the engine refused in those words, or with one of those statuses. */
export function isRefusal(error: unknown, words: RegExp, ...statuses: number[]): error is Refusal {
  return error instanceof Refusal && (words.test(error.said) || statuses.includes(error.status));
}

const REASONS: Readonly<Record<string, string>> = {
  ENOENT: "there is no such socket",
  ECONNREFUSED: "nothing listens there",
  ECONNRESET: "the connection broke",
  EPIPE: "the connection broke",
  EACCES: "permission denied. Join the group that owns it, usually docker",
};

export function reasonOf(error: unknown): string {
  return REASONS[codeOf(error) ?? ""] ?? messageOf(error).trim();
}

export function unreachable(address: string, task: string, cause: unknown): BenchgateError {
  const message =
    `Lost the container engine at ${address} while asking it to ${task}: ${reasonOf(cause)}. ` +
    "Check that it is running, and run again.";
  return infrastructureError("engine-unreachable", message, cause);
}

/** Explains what dockerode or a connection threw. Anything else passes as it is. */
export function explain(error: unknown, address: string, task: string): unknown {
  if (isBenchgateError(error) || !(error instanceof Error)) return error;
  if ("statusCode" in error && typeof error.statusCode === "number") {
    // What stands before the dash is dockerode's guess, from the status alone.
    return new Refusal(task, error.message.replace(/^\(HTTP code \d+\) .*? - /, "").trim(), error.statusCode);
  }
  const code = codeOf(error);
  return code === undefined || code === "ENOSPC" ? error : unreachable(address, task, error);
}
