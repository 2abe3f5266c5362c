import {
  BenchgateError,
  interruptedError,
  isBenchgateError,
  messageOf,
  toFailure,
  type BenchgateEvent,
} from "@benchgate/task";
import type { CallOptions } from "./container/call.js";

/** Keeps the caller's listener from harming a call, and gives the caller only errors that have a kind and an owner. */
export async function atBoundary<T>(
  options: CallOptions,
  call: (options: CallOptions) => Promise<T>,
): Promise<T> {
  const { onEvent, signal } = options;
  try {
    return await call(onEvent ? { ...options, onEvent: harmless(onEvent) } : options);
  } catch (error) {
    if (isBenchgateError(error)) throw error;
    if (signal?.aborted) throw interruptedError(error);
    const { owner, kind, message } = toFailure(error);
    throw new BenchgateError(owner, kind, message, { cause: error });
  }
}

function harmless(listener: (event: BenchgateEvent) => unknown): (event: BenchgateEvent) => void {
  let warned = false;
  const warn = (error: unknown): void => {
    if (!warned)
      process.emitWarning(`onEvent threw, and the call goes on: ${messageOf(error)}`, "BenchgateWarning");
    warned = true;
  };
  return (event) => {
    try {
      // A copy, so that a listener which changes a trial does not change its result.
      Promise.resolve(listener(structuredClone(event))).catch(warn);
    } catch (error) {
      warn(error);
    }
  };
}
