import type { Fleet, FleetAddress, RunContext } from "@benchgate/runner";
import { withPeers } from "./peers.js";

export { fleetModule, fleetTokens } from "./module.js";
export { addressOf, type FleetOptions } from "./shared/address.js";
export type { WorkerControl, WorkerSummary } from "./worker/worker.js";

export async function openFleet(
  address: FleetAddress,
  { registry, services, gateway }: RunContext,
  leave?: AbortSignal,
): Promise<Fleet & { close(): Promise<void> }> {
  const { TemporalFleet } = await withPeers("client", import("./client/fleet.js"));
  return new TemporalFleet(address, leave, registry, services.env, gateway.ledgers);
}
