import { construct, tokens } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import { DeployClient } from "./client/deploy-client.js";

export const remoteModule = new ContainerModule(({ bind }) => {
  bind(DeployClient).toResolvedValue(construct(DeployClient), [
    tokens.services,
    tokens.cwd,
    tokens.registry,
    tokens.builtIns,
  ]);
});
