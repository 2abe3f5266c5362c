import { wholeNumber } from "@benchgate/config";
import type { WorkerControl, WorkerSummary } from "@benchgate/fleet";
import type { FleetCallOptions } from "../container/call.js";
import { createContainer } from "../container/compose.js";
import { hostOf } from "../container/host.js";

export interface WorkerOptions extends FleetCallOptions, WorkerControl {
  plugins?: readonly string[];
  concurrency?: number;
  cpus?: number;
  memoryMb?: number;
  /** The variables of this machine that a job's templates may read. */
  variables?: readonly string[];
}

/** Serves a fleet's trials until it is told to drain or to stop. A process can hold one worker. */
export async function worker(options: WorkerOptions): Promise<WorkerSummary> {
  const { plugins = [], variables = [] } = options;
  const host = hostOf({});
  const instance = await createContainer(host, plugins);
  const positive = (flag: string, value: number | undefined): number | undefined =>
    value === undefined ? undefined : wholeNumber(flag, value, 1);
  const { addressOf, fleetModule, fleetTokens } = await import("@benchgate/fleet");
  const request = {
    address: addressOf(options, host.cwd),
    concurrency: positive("--n-concurrent", options.concurrency),
    cpus: positive("--cpus", options.cpus),
    memoryMb: positive("--memory-mb", options.memoryMb),
    variables,
  };
  instance.load(fleetModule);
  return (await instance.getAsync(fleetTokens.worker)).serve(request, options);
}
