import type { Kind, Registry, Services } from "@benchgate/registry";
import type { Resources } from "@benchgate/runner";
import { getOrAdd, maskSecretsIn, STAND_IN_PREFIX, templateNames, usageError } from "@benchgate/task";
import { modelNeedsOf, variablesOf, verifierNameOf, type TrialSpec } from "@benchgate/trial";
import { fits, hasKey, whyUnsuitable, type WorkerInfo, type Requirements } from "../shared/worker-info.js";

export function pluginPartsOf(registry: Registry, kind: Kind, name: string): Requirements["parts"] {
  // A task that names a verifier which nobody has ends in its own error.
  return registry
    .list(kind)
    .filter((entry) => entry.name === name || entry.aliases.includes(name))
    .map((entry) => ({
      kind,
      name: entry.name,
      plugin: entry.plugin,
      version: registry.versionOf(kind, name),
    }));
}

/** What a run's trials need of every worker. `notice` hears of variables whose value here will not count. */
export async function requirementsOf(
  specs: readonly TrialSpec[],
  workers: readonly WorkerInfo[],
  registry: Registry,
  env: Services["env"],
  notice: (message: string) => void,
): Promise<Requirements> {
  const parts = new Map<string, Requirements["parts"]>();
  const keys = new Map<string, Requirements["keys"][number]>();
  const variables = new Set<string>();
  const unsent = new Set<string>();
  const need = (kind: Kind, name: string): unknown =>
    getOrAdd(parts, `${kind}/${name}`, () => pluginPartsOf(registry, kind, name));
  const offered = new Set(workers.flatMap((worker) => worker.variables));

  // A new job's options hold no secret, and a stored one's were sent before. Only gates use the cache.
  for (const { config } of new Set(specs.map(({ settings }) => settings).filter(({ cache }) => cache)))
    maskSecretsIn(config.options, (_secret, path) => {
      const message = `options.${path.join(".")} spells out a secret, which is never sent to workers. Set a variable whose name starts with ${STAND_IN_PREFIX} here and there, and write \${NAME} in its place.`;
      throw usageError("bad-config", message);
    });

  for (const spec of specs) {
    const { identity, reading, settings, agent } = spec;
    need("agents", identity.agent);
    need("sandboxes", identity.sandbox);
    need("verifiers", verifierNameOf(reading.task, settings.config));
    const needs = await modelNeedsOf(spec, registry);
    const key = needs && { api: needs.api, credentials: needs.credentials };
    if (key) keys.set(JSON.stringify(key), key);
    const read = reading.task ? variablesOf(reading.task, identity.agent === "oracle") : [];
    for (const { name, hasDefault } of [...read, ...templateNames(agent?.env ?? {})]) {
      if (settings.variables !== "all" && !settings.variables.includes(name)) continue;
      // In a gate, a variable that is not set is that task's error alone.
      // A job's must not fall back to its default on workers, where it would not on this machine.
      const isSetHere = env[name] !== undefined;
      if (offered.has(name) || (settings.variables === "all" && (!hasDefault || isSetHere)))
        variables.add(name);
      else if (isSetHere) unsent.add(name);
    }
  }
  if (unsent.size > 0)
    notice(
      `These variables are set here, but no worker offers them (--allow-variable), so trials see them as unset: ${[...unsent].join(", ")}.`,
    );
  return {
    sandbox: specs[0]?.identity.sandbox ?? "",
    parts: [...parts.values()].flat(),
    // A key that no worker has ends that agent's trials in an error, as it does on one machine.
    keys: [...keys.values()].filter((key) => workers.some((worker) => hasKey(worker, key))),
    variables: [...variables],
  };
}

export function requireSuitable(workers: readonly WorkerInfo[], requirements: Requirements): void {
  const [first, ...others] = workers.flatMap((worker) => whyUnsuitable(worker, requirements) ?? []);
  if (first === undefined) return;
  const more = others.length > 0 ? `\n${others.length} more of the workers cannot take the job either.` : "";
  throw usageError("worker-unsuitable", first + more);
}

/** What a task declares, or if no worker has that much, all that the largest has of it. */
export function cappedToWorkers(need: Resources, workers: readonly WorkerInfo[]): Resources {
  const sizes = workers.map(({ resources }) => resources);
  if (sizes.some((size) => fits(need, size))) return need;
  const share = ({ cpus, memoryMb }: Resources): number =>
    Math.min(cpus / need.cpus, memoryMb / need.memoryMb);
  const best = sizes.reduce((a, b) => (share(b) > share(a) ? b : a));
  return { cpus: Math.min(need.cpus, best.cpus), memoryMb: Math.min(need.memoryMb, best.memoryMb) };
}
