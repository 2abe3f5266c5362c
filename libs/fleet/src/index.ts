import type { Fleet, FleetAddress } from "@benchgate/runner";
import type { Host } from "./host.js";
import { withPeers } from "./peers.js";
import type { WorkerControl, WorkerRequest, WorkerSummary } from "./worker/worker.js";

export { addressOf, type FleetOptions } from "./address.js";
export type { WorkerControl, WorkerSummary };

/** It connects at its first use. */
export async function openFleet(
  address: FleetAddress,
  host: Host,
  leave?: AbortSignal,
): Promise<Fleet & { close(): Promise<void> }> {
  const { TemporalFleet } = await withPeers("client", import("./client/fleet.js"));
  return new TemporalFleet(address, host, leave);
}

/** Serves trials until it is told to drain or to stop. */
export async function serveFleet(
  request: WorkerRequest,
  host: Host,
  control: WorkerControl,
): Promise<WorkerSummary> {
  return (await withPeers("worker", import("./worker/worker.js"))).serve(request, host, control);
}
