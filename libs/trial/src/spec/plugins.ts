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

/** The API and credentials that an agent needs for a model. Undefined if it calls none through the gateway. */
export function needsOf(agent: Agent, model: string | null): ModelNeeds | undefined {
  return model === null ? undefined : agent.needs?.(model);
}

/** `needsOf` for a trial's agent, which is created only if the trial has a model. */
export async function modelNeedsOf(spec: TrialSpec, registry: Registry): Promise<ModelNeeds | undefined> {
  const { model } = spec.identity;
  return model === null ? undefined : needsOf(await agentOf(spec, registry), model);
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
