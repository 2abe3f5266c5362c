import { LONGEST_TIMER_MS } from "@benchgate/task";

/** How long an agent or a verifier has, once its signal aborts, to save its logs and return. */
const WIND_DOWN_MS = 60_000;

/** Runs `work` with a signal that also aborts, with `reason`, once `seconds` have passed. */
export async function withDeadline<T>(
  limit: { seconds: number; reason: Error; signal: AbortSignal },
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const { seconds, reason, signal } = limit;
  signal.throwIfAborted();
  const clock = new AbortController();
  const timer = setTimeout(() => clock.abort(reason), Math.min(seconds * 1000, LONGEST_TIMER_MS));
  try {
    return await work(AbortSignal.any([signal, clock.signal]));
  } finally {
    clearTimeout(timer);
  }
}

/** Gives up, with the signal's reason, on work that has not ended a while after the signal aborts. */
export async function untilWoundDown<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  let giveUp = (): void => undefined;
  const abandoned = new Promise<never>((_resolve, reject) => {
    giveUp = () => (timer = setTimeout(reject, WIND_DOWN_MS, signal.reason));
  });
  signal.addEventListener("abort", giveUp);
  try {
    return await Promise.race([work, abandoned]);
  } finally {
    signal.removeEventListener("abort", giveUp);
    clearTimeout(timer);
  }
}
