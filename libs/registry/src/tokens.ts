import type { Container, ServiceIdentifier } from "inversify";
import type { ChangeSource } from "./interfaces/changes.js";
import type { Gateway } from "./interfaces/gateway.js";
import type { Locks } from "./interfaces/locks.js";
import type { Networks } from "./interfaces/network.js";
import type { Plugin, Services } from "./plugin.js";
import type { Registry } from "./registry.js";

/** Names a service in the container. `Symbol.for` keeps a token equal across copies of benchgate. */
export function token<T>(name: string): ServiceIdentifier<T> {
  return Symbol.for(`benchgate.${name}`);
}

/** A factory for `toResolvedValue`. Unlike decorators, it lets the compiler match the tokens with the parameters. */
export function construct<Needs extends unknown[], Made>(
  Service: new (...needs: Needs) => Made,
): (...needs: Needs) => Made {
  return (...needs) => new Service(...needs);
}

/** The services and values that several libraries share. A service that is a class is its own token. */
export const tokens = {
  /** The container that it is asked of, as the parent of a new child. */
  container: token<Container>("container"),
  /** What relative paths start from. */
  cwd: token<string>("cwd"),
  locks: token<Locks>("locks"),
  services: token<Services>("services"),
  /** Bound once for each built-in plugin. */
  plugin: token<Plugin>("plugin"),
  /** What the built-in plugins add. */
  builtIns: token<Registry>("builtIns"),
  /** What all plugins of a call add. */
  registry: token<Registry>("registry"),
  /** The variables in which the gateway looks for keys. A job file may add some that no trial sees. */
  gatewayEnv: token<Services["env"]>("gatewayEnv"),
  gateway: token<Gateway>("gateway"),
  networks: token<Networks>("networks"),
  changeSource: token<ChangeSource>("changeSource"),
};

/** What a plugin injects and binds, with inversify or tsyringe. */
export const pluginTokens: {
  /** The `Services`. */
  readonly services: symbol;
  /** For a class under `injected`: its definition's options, parsed. */
  readonly options: symbol;
  /** What an inversify module binds its `Plugin` to. */
  readonly plugin: symbol;
} = {
  services: Symbol.for("benchgate.services"),
  options: Symbol.for("benchgate.options"),
  plugin: Symbol.for("benchgate.plugin"),
};
