import { construct, token, tokens } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import { InProcessExecutor } from "./executor.js";
import type { Executor } from "./spec/spec.js";

/** Runs trials in this process, with no cache. */
export const executorToken = token<Executor>("executor");

export const trialModule = new ContainerModule(({ bind }) => {
  bind(executorToken).toResolvedValue(construct(InProcessExecutor), [
    tokens.registry,
    tokens.services,
    tokens.gateway,
    tokens.networks,
  ]);
});
