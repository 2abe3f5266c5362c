import { Converter } from "@benchgate/parity";
import { construct, tokens } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import { Datasets } from "./datasets/datasets.js";

export const jobFileModule = new ContainerModule(({ bind }) => {
  bind(Datasets).toResolvedValue(construct(Datasets), [Converter, tokens.services, tokens.cwd]);
});
