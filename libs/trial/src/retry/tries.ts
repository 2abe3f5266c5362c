import { setTimeout as sleep } from "node:timers/promises";
import { spendingOf, type EventListener, type Trial } from "@benchgate/task";
import { waitBeforeRetry, type RetryPolicy } from "./policy.js";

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
