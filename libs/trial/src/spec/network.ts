import type { Config } from "@benchgate/config";
import type { NetworkGuard, NetworkRequest, SandboxProvider } from "@benchgate/registry";
import { cannotGuard, type NetworkPolicy, type Task } from "@benchgate/task";
import type { RunSettings } from "./spec.js";

export type Policies = NetworkRequest["policies"];

const OFFLINE: NetworkPolicy = { mode: "no-network" };

/** The network of the agent's sandbox in each phase, once the repository's setting is applied. */
export function agentPolicies(task: Task, setting: Config["network"]): Policies {
  // With `agent-offline`, between the phases too, or a process that the agent left would be online.
  const offline = setting === "off" || setting === "agent-offline";
  const baseline = offline ? OFFLINE : task.environment.network;
  const verifier = task.verifier.separate ? baseline : setting === "off" ? OFFLINE : task.verifier.network;
  return { baseline, agent: offline ? OFFLINE : task.agent.network, verifier };
}

/** The network of a separate verifier's sandbox, in which no agent runs. */
export function verifierPolicies(task: Task, own: NetworkPolicy, setting: Config["network"]): Policies {
  const [baseline, verifier] = setting === "off" ? [OFFLINE, OFFLINE] : [own, task.verifier.network];
  return { baseline, agent: baseline, verifier };
}

/** Undefined where tasks may reach whatever the provider's network does. */
export function guardOf({ config, foreign }: RunSettings): NetworkGuard | undefined {
  const guarded = config.networkGuard === "always" || (config.networkGuard === "auto" && foreign === true);
  return guarded ? { privateHosts: config.privateHosts } : undefined;
}

/** The guard to give this provider with each request. It refuses a provider that cannot hold one. */
export function guardFor(
  { capabilities }: Pick<SandboxProvider, "capabilities">,
  settings: RunSettings,
): NetworkGuard | undefined {
  const guard = guardOf(settings);
  if (!guard || capabilities.guardsNetwork) return guard;
  if (settings.config.network === "off") return undefined;
  throw cannotGuard("this sandbox provider has no network guard", "Use -e docker or -e local.");
}
