import { tokens, type Services } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import { createLocks } from "./locks/locks.js";

export const gitRunnerModule = new ContainerModule(({ bind }) => {
  bind(tokens.locks).toResolvedValue(createLocks);
  bind(tokens.changeSource).toResolvedValue(
    (services: Services) => ({
      open: async (request) => (await import("./open.js")).openChange(services, request),
    }),
    [tokens.services],
  );
});
