import { adaptersModule } from "@benchgate/adapters";
import { agentsModule } from "@benchgate/agents";
import { auditModule } from "@benchgate/audit";
import { checksModule } from "@benchgate/checks";
import { gateModule, stagesModule } from "@benchgate/gate";
import { gatewayModule } from "@benchgate/gateway";
import { gitRunnerModule } from "@benchgate/git-runner";
import { jobFileModule } from "@benchgate/job-file";
import { lintModule } from "@benchgate/lint";
import { networkModule } from "@benchgate/network";
import { parityModule } from "@benchgate/parity";
import { loadPlugin, Registry, token, tokens, type PluginSource, type Services } from "@benchgate/registry";
import { runnerModule, runnerTokens, variableOptionsToken } from "@benchgate/runner";
import { sandboxModule } from "@benchgate/sandbox";
import { storeModule } from "@benchgate/store";
import { trialModule } from "@benchgate/trial";
import { trustModule } from "@benchgate/trust";
import { verifierModule } from "@benchgate/verifier";
import { Container, type ContainerModule } from "inversify";
import type { Host } from "./host.js";

/** Each binds a built-in plugin. */
const pluginModules = [
  adaptersModule,
  agentsModule,
  checksModule,
  sandboxModule,
  stagesModule,
  verifierModule,
];

/** Every container loads these anew, so that its services use its own registry, variables and fleet. */
const serviceModules = [
  gitRunnerModule,
  gatewayModule,
  networkModule,
  trialModule,
  storeModule,
  runnerModule,
  lintModule,
  auditModule,
  parityModule,
  jobFileModule,
  trustModule,
  gateModule,
];

const overridesToken = token<readonly ContainerModule[]>("overrides");

/**
 * The container of one instance, with its own plugins loaded. It rejects if one is broken or repeats a name.
 * `overrides` are loaded last, here and in every call's container, so that a test can rebind a service.
 */
export async function createContainer(
  { home, env, cwd }: Host,
  plugins: readonly PluginSource[] = [],
  overrides: readonly ContainerModule[] = [],
): Promise<Container> {
  const container = newContainer(undefined, overrides);
  container.load(...pluginModules);
  const services = { home, env, locks: container.get(tokens.locks) };
  container.bind(overridesToken).toConstantValue(overrides);
  container.bind(tokens.cwd).toConstantValue(cwd);
  container.bind(tokens.services).toConstantValue(services);
  container.bind(tokens.gatewayEnv).toConstantValue(env);
  container.bind(runnerTokens.fleet).toConstantValue(null);
  container.bind(variableOptionsToken).toConstantValue({});
  const builtIns = new Registry(container.getAll(tokens.plugin), services);
  container.bind(tokens.builtIns).toConstantValue(builtIns);
  const registry = builtIns.withServices(services);
  for (const source of plugins) registry.add(await loadPlugin(source, cwd, services));
  container.bind(tokens.registry).toConstantValue(registry);
  return container;
}

/** A registry of the built-in plugins alone, whose parts get these services. */
export function builtInRegistry(services: Services): Registry {
  const container = new Container();
  container.load(...pluginModules);
  return new Registry(container.getAll(tokens.plugin), services);
}

/** A container with services of its own, and the parent's values until they are bound in it. */
export function childOf(parent: Container): Container {
  return newContainer(parent, parent.get(overridesToken));
}

/** A child with a copy of the registry, so that the plugins that one call adds do not reach the next. */
export function withOwnRegistry(parent: Container, services = parent.get(tokens.services)): Container {
  const child = childOf(parent);
  child.bind(tokens.services).toConstantValue(services);
  child.bind(tokens.registry).toConstantValue(parent.get(tokens.registry).withServices(services));
  return child;
}

/** A child with more variables, for a job whose file spells out secrets. With none, it is the parent. */
export function withVariables(
  parent: Container,
  ofTrials: Services["env"],
  ofGateway: Services["env"] = {},
): Container {
  if (Object.keys({ ...ofTrials, ...ofGateway }).length === 0) return parent;
  const { home, env, locks } = parent.get(tokens.services);
  const child = withOwnRegistry(parent, { home, locks, env: { ...env, ...ofTrials } });
  child.bind(tokens.gatewayEnv).toConstantValue({ ...env, ...ofGateway });
  return child;
}

function newContainer(parent: Container | undefined, overrides: readonly ContainerModule[]): Container {
  const container = new Container({ parent, defaultScope: "Singleton" });
  container.bind(tokens.container).toConstantValue(container);
  container.load(...serviceModules, ...overrides);
  return container;
}
