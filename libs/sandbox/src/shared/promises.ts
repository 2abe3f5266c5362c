import { LONGEST_TIMER_MS } from "@benchgate/task";

/** Runs `work` once for each key, and gives every caller that result. After a failure, the next call tries again. */
export function memoized<T, Key = void>(work: (key: Key) => Promise<T>): (key: Key) => Promise<T> {
  const results = new Map<Key, Promise<T>>();
  return (key) => {
    const result = results.get(key) ?? orUndo(work(key), () => results.delete(key));
    results.set(key, result);
    return result;
  };
}

/** Awaits `undo` if `work` fails. Only the first error is reported: `removeRun` finds what `undo` could not remove. */
export function orUndo<T>(work: Promise<T>, undo: () => unknown): Promise<T> {
  return work.catch(async (error: unknown) => {
    await Promise.allSettled([undo()]);
    throw error;
  });
}

/** Resolves to null where `work` fails with an error that is `tolerated`. */
export function unless<T>(work: Promise<T>, tolerated: (error: unknown) => boolean): Promise<T | null> {
  return work.catch((error: unknown) => {
    if (tolerated(error)) return null;
    throw error;
  });
}

export function anySignal(...signals: (AbortSignal | undefined)[]): AbortSignal {
  return AbortSignal.any(signals.filter((signal) => signal !== undefined));
}

/** A timer for a command's time-out, if it has one. */
export function onTimeout(
  seconds: number | null | undefined,
  action: () => void,
): NodeJS.Timeout | undefined {
  return seconds == null ? undefined : setTimeout(action, Math.min(seconds * 1000, LONGEST_TIMER_MS));
}
