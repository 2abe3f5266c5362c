import { setMaxListeners } from "node:events";
import type { FleetOptions } from "@benchgate/fleet";
import { requireHome, type Fleet, type RunContext, type VariableOptions } from "@benchgate/runner";
import {
  interruptedError,
  isBenchgateError,
  messageOf,
  usageError,
  type BenchgateEvent,
} from "@benchgate/task";
import type { Platform } from "../compose.js";

/** What every call takes. */
export interface CallOptions {
  /** A `benchgate.yaml` to use in place of the repository's. */
  config?: string;
  /** Takes the checkout as the user's own for this call: its plugins, its risky settings and its tasks. */
  trust?: boolean;
  /** Stops the call. Its sandboxes are removed, and unfinished trials end with the error `interrupted`. */
  signal?: AbortSignal;
  onEvent?: (event: BenchgateEvent) => void;
}

/** What the calls that can use a fleet take. */
export interface FleetCallOptions {
  /** Runs the trials on workers, through the Temporal server at this `HOST:PORT`. */
  temporal?: string;
  /** With `temporal`: the folder, or `s3://BUCKET/PREFIX`, that the workers share. */
  store?: string;
  fleet?: FleetOptions;
}

/** Runs a call with a signal whose reason is always one of our errors. */
export async function withContext<T>(
  platform: Platform,
  options: CallOptions & FleetCallOptions & VariableOptions & { ssh?: unknown },
  work: (context: RunContext) => Promise<T>,
): Promise<T> {
  const { signal: callers, onEvent = () => undefined, allowVariables, yes, confirmVariables } = options;
  const variableOptions = { allowVariables, yes, confirmVariables };
  const fleet = await fleetOf(platform, options);
  const controller = new AbortController();
  // Every running trial listens to it. On Node 20, undici refuses a signal with no limit at all.
  setMaxListeners(100_000, controller.signal);
  const interrupt = (): void => {
    const reason: unknown = callers?.reason;
    controller.abort(isBenchgateError(reason) ? reason : interruptedError());
  };
  if (callers?.aborted) interrupt();
  callers?.addEventListener("abort", interrupt);
  try {
    return await work({ ...platform, fleet, variableOptions, signal: controller.signal, onEvent });
  } catch (error) {
    // Only now, since some calls need no home.
    const { home } = platform.services;
    if (messageOf(error).includes(home)) await requireHome(home);
    throw error;
  } finally {
    callers?.removeEventListener("abort", interrupt);
    await fleet?.close();
  }
}

async function fleetOf(
  platform: Platform,
  options: FleetCallOptions & { ssh?: unknown },
): Promise<(Fleet & { close(): Promise<void> }) | undefined> {
  const { temporal, store, fleet = {}, ssh } = options;
  if (
    temporal === undefined &&
    store === undefined &&
    fleet.namespace === undefined &&
    fleet.taskQueue === undefined
  )
    return undefined;
  if (ssh) {
    const message =
      "--temporal and --ssh do not go together. Start a worker on that server, and leave out --ssh.";
    throw usageError("bad-argument", message);
  }
  const { addressOf, openFleet } = await import("@benchgate/fleet");
  return openFleet(addressOf(options, platform.cwd), platform, fleet.leave);
}
