import { construct, tokens } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import { Linter } from "./lint.js";

export const lintModule = new ContainerModule(({ bind }) => {
  bind(Linter).toResolvedValue(construct(Linter), [tokens.registry]);
});
