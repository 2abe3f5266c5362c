import type { Score } from "@benchgate/registry";
import { GRADER_CRASHED, toFailure } from "@benchgate/task";
import { repeatOf } from "../calls/repeatable.js";

/** A step that did not end in a plain score. */
export interface Break {
  error: unknown;
  /** What the tests gave nonetheless, as after a crash of their grader or of a side service. */
  score?: Score;
}

export type Outcome = Break | { score: Score };

export const isBroken = (outcome: Outcome): outcome is Break => "error" in outcome;

/** Failures that stay ours whatever the work did: nothing in a sandbox causes them, or the host's disk is full. */
const ALWAYS_OURS = new Set([
  "daytona-key-rejected",
  "daytona-quota",
  "daytona-rate-limited",
  "daytona-timeout",
  "daytona-unreachable",
  "disk-full",
  "engine-unreachable",
  "image-gone",
  "internal",
  "interrupted",
  "network-broken",
  "network-unavailable",
  "sandbox-gone",
]);

/** What work can cause at a point that nop reaches too. Of any other task error, only an oracle can clear the task. */
const REACHED_BY_NOP = new Set([
  "agent-setup-failed",
  GRADER_CRASHED,
  "healthcheck-failed",
  "interpreter-missing",
  "network-failed",
  "out-of-memory",
  "python-missing",
  "report-malformed",
  "reward-empty",
  "reward-malformed",
  "reward-missing",
  "sandbox-wrecked",
  "service-failed",
  "step-setup-failed",
  "submission-too-large",
  "submission-unreadable",
  "tests-never-ran",
  "verifier-timeout",
]);

export function isTaskError(error: unknown): boolean {
  return toFailure(error).owner === "task";
}

export function isAlwaysOurs(error: unknown): boolean {
  return ALWAYS_OURS.has(toFailure(error).kind);
}

/** A call that a sandbox refused, as it may because of what an agent did in it. */
export function isRefusedCall(error: unknown): boolean {
  return repeatOf(error) !== undefined && !isAlwaysOurs(error);
}

/** An engine's refusal may be a passing fault of its own, and counts against the work only if it comes again. */
export function needsRepeating(error: unknown): boolean {
  return isRefusedCall(error) && !isTaskError(error);
}

/** A break is a failure of collecting or verifying that the agent's work may have caused. */
export function isBreak(error: unknown): boolean {
  return isTaskError(error) || isRefusedCall(error);
}

/** Turns an error into a break, or throws it if the agent's work cannot have caused it. */
export function asBreak(error: unknown): Break {
  if (isBreak(error)) return { error };
  throw error;
}

/** For a later step's set-up. The first step's went well, so the agent's own program can start on this image. */
export function isBreakOfSetUp(error: unknown): boolean {
  return isBreak(error) || toFailure(error).kind === "agent-setup-failed";
}

export function isReachedByNop(error: unknown): boolean {
  return isRefusedCall(error) || REACHED_BY_NOP.has(toFailure(error).kind);
}
