import type { GatewaySession } from "@benchgate/registry";
import { infrastructureError, isBenchgateError, messageOf, type Note } from "@benchgate/task";

/** What an agent raises when a call of its model fails, and it cannot tell why. */
const FAILED_CALLS = ["model-failed", "model-unreached"];
/** What an agent raises when its sandbox lacks something that it needs. */
const CANNOT_START = [
  "agent-setup-failed",
  "agent-setup-timeout",
  "model-unreached",
  "node-unavailable",
  "python-missing",
  "skills-unreadable",
];

/** Gives the marks of an agent that has ended, or throws if it was not the agent or its model that decided how. */
export function judgeEnding(ending: PromiseSettledResult<Note[]>, session: GatewaySession | null): Note[] {
  const own: unknown = ending.status === "rejected" ? ending.reason : null;
  // Even an agent that ended well may have had no answer. Where both see the same fault, the agent knows the fix better.
  const failure = session?.failure();
  if (failure && !(isBenchgateError(own) && own.kind === failure.kind)) throw failure;

  const ofModel = session?.marks?.() ?? [];
  if (ending.status === "rejected") {
    const ofCall =
      !isBenchgateError(own) || FAILED_CALLS.includes(own.kind) || own === session?.failed.reason;
    if (failure || ofModel.length === 0 || !ofCall) throw own;
    return ofModel;
  }
  const has = (kind: string): boolean => ending.value.some((mark) => mark.kind === kind);
  if (has("agent-timeout") && session?.answered?.() === false) {
    throw infrastructureError(
      "model-unreached",
      "The agent's time ran out before its model gave a first answer. See its log, and run again.",
    );
  }
  return [...ofModel.filter(({ kind }) => !has(kind)), ...ending.value];
}

/** For a later step. The agent started in this sandbox before, so its own work is why it no longer can. */
export function markOfLockOut(error: unknown): Note | null {
  if (!isBenchgateError(error) || !CANNOT_START.includes(error.kind)) return null;
  const message = `After its work in earlier steps, the agent could not start again: ${messageOf(error)}`;
  return { kind: "agent-stopped", message };
}
