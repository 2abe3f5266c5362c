import { Auditor } from "@benchgate/audit";
import { token, tokens } from "@benchgate/registry";
import { runnerTokens, Runs, type Fleet, type FleetAddress } from "@benchgate/runner";
import { ContainerModule } from "inversify";
import { withPeers } from "./peers.js";
import type { FleetWorker } from "./worker/worker.js";

/** The fleet connects at its first use. When `leave` aborts, its jobs are left to the workers. */
type OpenFleet = (address: FleetAddress, leave?: AbortSignal) => Promise<Fleet & { close(): Promise<void> }>;

export const fleetTokens = {
  openFleet: token<OpenFleet>("openFleet"),
  /** Resolves asynchronously, since it imports Temporal's SDK. */
  worker: token<FleetWorker>("fleetWorker"),
};

export const fleetModule = new ContainerModule(({ bind }) => {
  bind(fleetTokens.openFleet).toResolvedValue(
    (registry, services, gateway) => async (address, leave) => {
      const { TemporalFleet } = await withPeers("client", import("./client/fleet.js"));
      return new TemporalFleet(address, leave, registry, services.env, gateway.ledgers);
    },
    [tokens.registry, tokens.services, tokens.gateway],
  );
  bind(fleetTokens.worker).toResolvedValue(
    async (...needs: ConstructorParameters<typeof FleetWorker>) =>
      new (await withPeers("worker", import("./worker/worker.js"))).FleetWorker(...needs),
    [tokens.registry, tokens.services, tokens.gateway, runnerTokens.executor, Runs, Auditor],
  );
});
