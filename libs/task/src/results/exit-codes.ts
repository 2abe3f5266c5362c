import type { Failure } from "./failure.js";
import type { GateOutput } from "./outputs.js";

/** By who has to act. A task that fails its checks exits as a task's error does. */
export const exitCodes: Readonly<Record<Failure["owner"], number>> = { task: 1, usage: 2, infrastructure: 3 };

/** The gravest of the failures' codes, or 0 if there is none. */
export function exitCodeOf(failures: readonly (Failure | null)[]): number {
  return failures.reduce((code, failure) => Math.max(code, failure ? exitCodes[failure.owner] : 0), 0);
}

export function exitCodeOfGate({ verdict, error, tasks }: GateOutput): number {
  if (verdict === "pass") return 0;
  return Math.max(exitCodes.task, exitCodeOf([error, ...tasks.map((task) => task.error)]));
}
