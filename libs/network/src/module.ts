import { tokens } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import { createNetworks } from "./networks.js";

export const networkModule = new ContainerModule(({ bind }) => {
  bind(tokens.networks).toResolvedValue(createNetworks, [tokens.services]);
});
