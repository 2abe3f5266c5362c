import { construct, tokens } from "@benchgate/registry";
import { jobStoreToken } from "@benchgate/store";
import { executorToken } from "@benchgate/trial";
import { ContainerModule } from "inversify";
import { CachingExecutor } from "./cache/caching-executor.js";
import { ResultCache } from "./cache/result-cache.js";
import { Jobs } from "./job/jobs.js";
import { OutsideReader } from "./job/outside.js";
import { VariableAccess, variableOptionsToken } from "./job/variable-access.js";
import { Pruner } from "./prune/prune.js";
import { SandboxChooser } from "./run/choose-sandbox.js";
import { Leases } from "./run/leases.js";
import { Runs } from "./run/runs.js";
import { runnerTokens } from "./run/tokens.js";

const { container, gateway, registry, services } = tokens;
const { executor, fleet } = runnerTokens;

export const runnerModule = new ContainerModule(({ bind }) => {
  bind(ResultCache).toResolvedValue(construct(ResultCache), [registry, services, gateway, executorToken]);
  bind(executor).toResolvedValue(construct(CachingExecutor), [executorToken, ResultCache]);
  bind(Leases).toResolvedValue(construct(Leases), [services, registry]);
  bind(SandboxChooser).toResolvedValue(construct(SandboxChooser), [registry, services, fleet]);
  bind(Runs).toResolvedValue(construct(Runs), [container, Leases]);
  bind(VariableAccess).toResolvedValue(construct(VariableAccess), [services, fleet, variableOptionsToken]);
  bind(OutsideReader).toResolvedValue(construct(OutsideReader), [services, gateway, registry, fleet]);
  bind(Jobs).toResolvedValue(construct(Jobs), [
    Runs,
    jobStoreToken,
    VariableAccess,
    OutsideReader,
    registry,
    services,
    executor,
    fleet,
  ]);
  bind(Pruner).toResolvedValue(construct(Pruner), [Leases, registry, services]);
});
