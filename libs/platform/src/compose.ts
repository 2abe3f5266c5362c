import { adaptersPlugin } from "@benchgate/adapters";
import { agentsPlugin } from "@benchgate/agents";
import { checksPlugin } from "@benchgate/checks";
import { createGateway } from "@benchgate/gateway";
import { createChangeSource, createLocks } from "@benchgate/git-runner";
import { createNetworks } from "@benchgate/network";
import {
  Registry,
  tokens,
  type ChangeSource,
  type Gateway,
  type Networks,
  type Plugin,
  type Services,
} from "@benchgate/registry";
import { CachingExecutor, ResultCache } from "@benchgate/runner";
import { sandboxPlugin } from "@benchgate/sandbox";
import { InProcessExecutor, type Executor } from "@benchgate/trial";
import { verifierPlugin } from "@benchgate/verifier";
import { Container, type ServiceIdentifier } from "inversify";
import { buildId } from "./build-id.js";

const builtIns = [adaptersPlugin, agentsPlugin, checksPlugin, sandboxPlugin, verifierPlugin];

const executorToken: ServiceIdentifier<Executor> = Symbol.for("benchgate.executor");

/** The wired parts of one benchgate instance. */
export interface Platform {
  cwd: string;
  services: Services;
  registry: Registry;
  executor: Executor;
  cache: ResultCache;
  gateway: Gateway;
  changes: ChangeSource;
  /** The same again, for a call that adds plugins of its own. */
  fork: () => Platform;
  /** The same with more variables, for a job whose file spells out secrets. It has the same plugins. */
  withVariables: (added: Record<"ofTrials" | "ofGateway", Services["env"]>) => Platform;
}

export function builtInRegistry(services: Services): Registry {
  return new Registry(builtIns, services);
}

/** The one composition root. It throws if two plugins add the same name. */
export function compose(
  host: Pick<Services, "home" | "env"> & { cwd: string },
  plugins: readonly Plugin[],
): Platform {
  const container = new Container({ defaultScope: "Singleton" });
  container.bind(tokens.services).toConstantValue({ home: host.home, env: host.env, locks: createLocks() });
  for (const plugin of [...builtIns, ...plugins]) container.bind(tokens.plugin).toConstantValue(plugin);
  container
    .bind(tokens.registry)
    .toResolvedValue(
      (all: Plugin[], services: Services) => new Registry(all, services),
      [{ serviceIdentifier: tokens.plugin, isMultiple: true }, tokens.services],
    );
  container.bind(tokens.changeSource).toResolvedValue(createChangeSource, [tokens.services]);
  const platform: Platform = {
    cwd: host.cwd,
    changes: container.get(tokens.changeSource),
    ...trialParts(container, host.env),
    fork: () => compose(host, plugins),
    withVariables({ ofTrials, ofGateway }) {
      const child = new Container({ parent: container, defaultScope: "Singleton" });
      const services = { ...platform.services, env: { ...host.env, ...ofTrials } };
      child.bind(tokens.services).toConstantValue(services);
      child.bind(tokens.registry).toConstantValue(platform.registry.withServices(services));
      return { ...platform, ...trialParts(child, { ...host.env, ...ofGateway }) };
    },
  };
  return platform;
}

/** Binds and gives what runs trials. */
function trialParts(
  container: Container,
  gatewayEnv: Services["env"],
): Pick<Platform, "services" | "registry" | "executor" | "cache" | "gateway"> {
  container
    .bind(tokens.gateway)
    .toResolvedValue(
      (services: Services) => createGateway({ ...services, env: gatewayEnv }),
      [tokens.services],
    );
  container.bind(tokens.networks).toResolvedValue(createNetworks, [tokens.services]);
  container
    .bind(executorToken)
    .toResolvedValue(
      (registry: Registry, services: Services, gateway: Gateway, networks: Networks) =>
        new InProcessExecutor(registry, services, gateway, networks),
      [tokens.registry, tokens.services, tokens.gateway, tokens.networks],
    );
  const parts = {
    services: container.get(tokens.services),
    registry: container.get(tokens.registry),
    executor: container.get(executorToken),
    gateway: container.get(tokens.gateway),
  };
  const cache = new ResultCache({ ...parts, build: buildId });
  return { ...parts, cache, executor: new CachingExecutor(parts.executor, cache) };
}
