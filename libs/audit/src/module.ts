import { Linter } from "@benchgate/lint";
import { construct, token, tokens } from "@benchgate/registry";
import { ResultCache, runnerTokens, Runs, Scheduler, VariableAccess } from "@benchgate/runner";
import { ContainerModule } from "inversify";
import { Auditor } from "./auditor.js";
import { FolderAudits } from "./folder-audits.js";

const { gateway, registry, services } = tokens;
const { executor, fleet } = runnerTokens;
const newScheduler = token<() => Scheduler>("newScheduler");

export const auditModule = new ContainerModule(({ bind }) => {
  bind(newScheduler).toResolvedValue(
    (...needs: ConstructorParameters<typeof Scheduler>) =>
      () =>
        new Scheduler(...needs),
    [executor, registry, services, gateway],
  );
  bind(Auditor).toResolvedValue(construct(Auditor), [registry, ResultCache, fleet, newScheduler]);
  bind(FolderAudits).toResolvedValue(construct(FolderAudits), [
    Linter,
    Auditor,
    Runs,
    VariableAccess,
    registry,
    services,
  ]);
});
