import { setTimeout as sleep } from "node:timers/promises";
import type { Config } from "@benchgate/config";
import { spendingOf, type EventListener, type Note, type Trial } from "@benchgate/task";
import { exceptionTypesOf } from "./harbor-exceptions.js";

/** Failures of ours that last until someone acts. */
const LASTING = new Set([
  "credential-missing",
  "credential-rejected",
  "balance-empty",
  "budget-spent",
  "model-not-found",
  "daytona-key-missing",
  "daytona-key-rejected",
  "interrupted",
  "network-unavailable",
]);

/** Errors of the task that Harbor retries only once a job's own list of exclusions leaves it out. */
const EXCLUDED_BY_HARBOR = new Set([
  "reward-empty",
  "reward-malformed",
  "reward-missing",
  "verifier-timeout",
]);

/** When a trial is run again. It is plain data, since jobs store it. */
export interface RetryPolicy {
  retries: number;
  minWaitSec: number;
  maxWaitSec: number;
  waitMultiplier: number;
  /** Only these are retried, whoever owns them: by Harbor's names for exceptions, or by our kinds. */
  include?: readonly string[];
  /** These are never retried. */
  exclude?: readonly string[];
}

export function defaultRetry({ retries }: Pick<Config, "retries">): RetryPolicy {
  return { retries, minWaitSec: 1, maxWaitSec: 60, waitMultiplier: 2 };
}

/** The milliseconds to wait before a trial is run again, or null if it stands. `tries` counts from 0. */
export function waitBeforeRetry(trial: Trial, tries: number, policy: RetryPolicy): number | null {
  if (tries >= policy.retries || !isWanted(trial, policy)) return null;
  return 1000 * Math.min(policy.maxWaitSec, policy.minWaitSec * policy.waitMultiplier ** tries);
}

function isWanted({ error, marks, status }: Trial, { include, exclude }: RetryPolicy): boolean {
  const among = (list: readonly string[] | undefined, kind: string): boolean =>
    [kind, ...exceptionTypesOf(kind)].some((name) => list?.includes(name));
  const isAsked = ({ kind }: Note): boolean => among(include, kind) && !among(exclude, kind);
  // A second try at a scored trial raises the mean, so it has to be asked for by name.
  if (!error) return status === "scored" && marks.some(isAsked);
  if (LASTING.has(error.kind) || among(exclude, error.kind)) return false;
  if (include) return isAsked(error);
  return error.owner === "infrastructure" || (exclude !== undefined && EXCLUDED_BY_HARBOR.has(error.kind));
}

/** Runs a trial until the policy lets its result stand. What failed tries spent is spent all the same. */
export async function withRetries(
  tryOnce: () => Promise<Trial>,
  { retry, signal, onEvent }: { retry: RetryPolicy; signal: AbortSignal; onEvent: EventListener },
): Promise<Trial> {
  const tries: Trial[] = [];
  for (;;) {
    const latest = await tryOnce();
    const wait = signal.aborted ? null : waitBeforeRetry(latest, tries.length, retry);
    tries.push(latest);
    if (wait !== null) {
      onEvent({ type: "notice", message: retryNotice(latest) });
      if (await sleep(wait, true, { signal }).catch(() => false)) continue;
    }
    return tries.length === 1 ? latest : { ...latest, ...spendingOf(tries) };
  }
}

/** Says why a trial is run again. */
export function retryNotice({ agent, task, error, marks }: Trial): string {
  return `Running ${agent} on ${task} again: ${error?.message ?? marks.map(({ message }) => message).join(" ")}`;
}
