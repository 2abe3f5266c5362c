import { Auditor } from "@benchgate/audit";
import { Linter } from "@benchgate/lint";
import { construct, PLUGIN_API_VERSION, tokens } from "@benchgate/registry";
import { runnerTokens, Runs } from "@benchgate/runner";
import { jobStoreToken } from "@benchgate/store";
import { ContainerModule } from "inversify";
import { GateConfigurer } from "./configuration/configurer.js";
import { GatePlugins } from "./configuration/plugins.js";
import { Gate } from "./gate.js";
import { StageLoop } from "./loop/loop.js";
import { PaidPlanner } from "./paid/plan.js";
import { agents } from "./stages/agents.js";
import { audit } from "./stages/audit.js";
import { lint } from "./stages/lint.js";
import { oracleAndNop } from "./stages/oracle-and-nop.js";

const { changeSource, cwd, gateway, registry, services } = tokens;

/** The built-in stages, in the order in which they run. */
export const stagesModule = new ContainerModule(({ bind }) => {
  bind(tokens.plugin).toConstantValue({
    name: "benchgate/stages",
    apiVersion: PLUGIN_API_VERSION,
    stages: [lint, oracleAndNop, audit, agents],
  });
});

export const gateModule = new ContainerModule(({ bind }) => {
  bind(GatePlugins)
    .toResolvedValue(construct(GatePlugins), [registry, services])
    .onDeactivation((plugins) => plugins.removeFiles());
  bind(GateConfigurer).toResolvedValue(construct(GateConfigurer), [registry, GatePlugins, cwd]);
  bind(PaidPlanner).toResolvedValue(construct(PaidPlanner), [registry, gateway, runnerTokens.fleet]);
  bind(StageLoop).toResolvedValue(construct(StageLoop), [registry, Linter, Auditor, jobStoreToken]);
  bind(Gate).toResolvedValue(construct(Gate), [
    changeSource,
    GateConfigurer,
    PaidPlanner,
    StageLoop,
    Runs,
    services,
    cwd,
  ]);
});
