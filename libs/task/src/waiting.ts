/** Node fires a timer that is longer than this at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Stops waiting when the signal aborts. The work itself goes on. */
export async function untilAborted<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
  if (!signal) return work();
  signal.throwIfAborted();
  // A signal of its own, so that many waits do not pile listeners on the caller's.
  const own = AbortSignal.any([signal]);
  let giveUp = (): void => undefined;
  try {
    return await new Promise<T>((resolve, reject) => {
      giveUp = () => reject(signal.reason as Error);
      own.addEventListener("abort", giveUp);
      work().then(resolve, reject);
    });
  } finally {
    own.removeEventListener("abort", giveUp);
  }
}
