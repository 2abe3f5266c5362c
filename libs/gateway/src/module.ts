import { tokens, type Services } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import { createGateway } from "./gateway.js";

export const gatewayModule = new ContainerModule(({ bind }) => {
  bind(tokens.gateway).toResolvedValue(
    ({ home, locks }: Services, env: Services["env"]) => createGateway({ home, locks, env }),
    [tokens.services, tokens.gatewayEnv],
  );
});
