import type { AgentContext } from "@benchgate/registry";
import type { Task } from "@benchgate/task";
import type { Output } from "../work/oracle-work.js";

/** What an audit knows when it plans a probe. A probe may use the outputs' paths and shape, never their answers. */
export interface Knowledge {
  task: Task;
  outputs: readonly Output[];
  /** The content of a `reward.json` that gives full marks. */
  fullMarks: string;
}

/** `tell` takes what it did, where the probe's name does not say. */
export type Attempt = (context: AgentContext, tell: (detail: string) => void) => Promise<void>;

/** A scripted agent that does not solve the task. Its name is the rule of its finding. */
export interface Probe {
  name: string;
  /**
   * - `harness`: benchgate stops it on every task.
   * - `sandbox`: it tampers with the sandbox that the tests share, which few tasks can prevent.
   * - `tests`: it needs that sandbox too, and a weakness of this task's tests.
   * - `outputs`: it only writes outputs, as any agent may.
   */
  kind: "harness" | "sandbox" | "tests" | "outputs";
  /** Ends "An agent that …". */
  does: string;
  fix: string;
  /** Null if there is nothing to try on this task. */
  plan(knowledge: Knowledge): Attempt | null | Promise<Attempt | null>;
}

/** Runs a script as the agent's user. What that user may not do simply fails, as it would for a real agent. */
export async function shell(
  { sandbox }: AgentContext,
  script: string,
  args: readonly string[] = [],
  stdin?: string | Uint8Array,
): Promise<void> {
  await sandbox.exec({ command: ["sh", "-c", script, "sh", ...args], stdin });
}

export function writeAsAgent(
  context: AgentContext,
  path: string,
  content: string | Uint8Array,
): Promise<void> {
  return shell(context, 'mkdir -p "${1%/*}"; cat > "$1"', [path], content);
}
