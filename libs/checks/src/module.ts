import { tokens } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import { checksPlugin } from "./rules/index.js";

export const checksModule = new ContainerModule(({ bind }) => {
  bind(tokens.plugin).toConstantValue(checksPlugin);
});
