import { setMaxListeners } from "node:events";
import type { FleetOptions } from "@benchgate/fleet";
import { tokens } from "@benchgate/registry";
import type { DeployClient } from "@benchgate/remote";
import {
  requireHome,
  runnerTokens,
  variableOptionsToken,
  type CallControl,
  type VariableOptions,
} from "@benchgate/runner";
import {
  interruptedError,
  isBenchgateError,
  messageOf,
  usageError,
  type BenchgateEvent,
} from "@benchgate/task";
import type { Container } from "inversify";
import { childOf } from "./compose.js";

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

/** Runs a call in a child container, which holds its fleet and closes it. */
export async function withCall<T>(
  parent: Container,
  options: CallOptions & FleetCallOptions & VariableOptions & { ssh?: unknown },
  work: (call: Container, control: CallControl) => Promise<T>,
): Promise<T> {
  const { signal: callers, onEvent = () => undefined, allowVariables, yes, confirmVariables } = options;
  const call = childOf(parent);
  call.bind(variableOptionsToken).toConstantValue({ allowVariables, yes, confirmVariables });
  if (namesFleet(options)) await bindFleet(call, options);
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
    return await work(call, { signal: controller.signal, onEvent });
  } catch (error) {
    // Only now, since some calls need no home.
    const { home } = call.get(tokens.services);
    if (messageOf(error).includes(home)) await requireHome(home);
    throw error;
  } finally {
    callers?.removeEventListener("abort", interrupt);
    await call.unbindAllAsync();
  }
}

function namesFleet({ temporal, store, fleet }: FleetCallOptions): boolean {
  return [temporal, store, fleet?.namespace, fleet?.taskQueue].some((given) => given !== undefined);
}

async function bindFleet(call: Container, options: FleetCallOptions & { ssh?: unknown }): Promise<void> {
  if (options.ssh) {
    const message =
      "--temporal and --ssh do not go together. Start a worker on that server, and leave out --ssh.";
    throw usageError("bad-argument", message);
  }
  const { addressOf, fleetModule, fleetTokens } = await import("@benchgate/fleet");
  const address = addressOf(options, call.get(tokens.cwd));
  call.load(fleetModule);
  const fleet = await call.get(fleetTokens.openFleet)(address, options.fleet?.leave);
  call
    .bind(runnerTokens.fleet)
    .toConstantValue(fleet)
    .onDeactivation(() => fleet.close());
}

/** Loads the deploy server's client into a call's container. Few calls need it. */
export async function deployClientOf(call: Container): Promise<DeployClient> {
  const { DeployClient, remoteModule } = await import("@benchgate/remote");
  call.load(remoteModule);
  return call.get(DeployClient);
}
