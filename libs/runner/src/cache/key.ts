import type { Gateway, Registry, Services } from "@benchgate/registry";
import { stepTasks } from "@benchgate/task";
import {
  guardOf,
  agentOf,
  modelNeedsOf,
  verifierNameOf,
  variablesOf,
  visibleVariables,
  type ImageControl,
  type Executor,
  type TrialSpec,
} from "@benchgate/trial";
import { buildId } from "./build-id.js";

export interface KeySources {
  registry: Registry;
  services: Services;
  gateway: Gateway;
  executor: Pick<Executor, "images">;
}

/** All that a trial's score depends on. Null for a trial that cannot be told from others. */
export async function keyParts(
  spec: TrialSpec,
  sources: KeySources,
  control: ImageControl,
): Promise<object | null> {
  const { identity, reading, settings, taskDigest } = spec;
  if (!reading.task || spec.submission !== undefined) return null;
  const { registry, gateway } = sources;
  const { options, network, separateVerifier, rewardKey } = settings.config;
  const plugin = (kind: "agents" | "sandboxes" | "verifiers", name: string): object => ({
    name,
    version: registry.versionOf(kind, name),
    options: options[kind][name] ?? {},
  });
  const [agent, needs] = await Promise.all([agentOf(spec, registry), modelNeedsOf(spec, registry)]);
  const visible = visibleVariables(sources.services.env, settings.variables);
  return {
    benchgate: await buildId(),
    task: taskDigest,
    images: (await sources.executor.images(spec, control)).map(({ id }) => id),
    sandbox: plugin("sandboxes", identity.sandbox),
    verifier: plugin("verifiers", verifierNameOf(reading.task, settings.config)),
    agent: [plugin("agents", identity.agent), agent.version, spec.agent ?? null],
    model: identity.model,
    // A local or scripted server may answer to a hosted model's name.
    endpoint: needs && gateway.credential(needs)?.baseUrl,
    // A compose file reads variables too, so every allowed one counts.
    variables: (settings.variables === "all"
      ? variablesOf(reading.task, true).map(({ name }) => name)
      : settings.variables
    ).map((name) => [name, visible[name] ?? null]),
    settings: { network, separateVerifier, rewardKey, guard: guardOf(settings) ?? null },
    // The task's files do not show a limit that the gate gave it.
    timeLimits: stepTasks(reading.task).map((turn) => turn.agent.timeoutSec),
    attempt: identity.attempt,
  };
}
