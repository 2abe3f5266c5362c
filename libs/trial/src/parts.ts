import type { Config } from "@benchgate/config";
import type { Agent, ModelNeeds, Registry, SandboxProvider, Verifier } from "@benchgate/registry";
import type { Task } from "@benchgate/task";
import type { TrialSpec } from "./spec.js";

/** A job's options for one of its agents stand in place of the configuration's. */
export function agentOf({ identity, agent, settings }: TrialSpec, registry: Registry): Promise<Agent> {
  return registry.get(
    "agents",
    identity.agent,
    agent?.options ?? settings.config.options.agents[identity.agent],
  );
}

/** Undefined for a trial that calls no model through the gateway. */
export async function modelNeedsOf(spec: TrialSpec, registry: Registry): Promise<ModelNeeds | undefined> {
  const { model } = spec.identity;
  return model === null ? undefined : (await agentOf(spec, registry)).needs?.(model);
}

export function providerOf(name: string, config: Config, registry: Registry): Promise<SandboxProvider> {
  return registry.get("sandboxes", name, config.options.sandboxes[name]);
}

export function verifierNameOf(task: Task | null, config: Config): string {
  return task?.verifier.name ?? config.verifier;
}

export function verifierOf(name: string, config: Config, registry: Registry): Promise<Verifier> {
  return registry.get("verifiers", name, config.options.verifiers[name]);
}
