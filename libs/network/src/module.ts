import { type Networks, type Services, tokens } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import { openNetwork } from "./trial-network.js";

export function createNetworks(services: Services): Networks {
  return { open: (request) => openNetwork(services, request) };
}

export const networkModule = new ContainerModule(({ bind }) => {
  bind(tokens.networks).toResolvedValue(createNetworks, [tokens.services]);
});
