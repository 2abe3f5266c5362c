import { construct, tokens } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import { Trust } from "./trust.js";

export const trustModule = new ContainerModule(({ bind }) => {
  bind(Trust).toResolvedValue(construct(Trust), [tokens.services, tokens.cwd, tokens.builtIns]);
});
