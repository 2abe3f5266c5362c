import type { Kind, ModelApi, ModelNeeds } from "@benchgate/registry";
import type { Resources } from "@benchgate/runner";
import { VERSION } from "./address.js";

/** What a worker says of itself in the store. It holds names, and no variable's value. */
export interface WorkerInfo {
  name: string;
  version: string;
  /** The worker writes this again so often while it lives. */
  renewMs: number;
  /** It ends the trials that it has, and takes no more. */
  draining: boolean;
  slots: number;
  resources: Resources;
  /** What its plugins add, as `kind/name`, with the plugin's version if it has one. */
  parts: Record<string, string | null>;
  /** Why each provider that uses its machine does not work there, or null if it does. */
  sandboxes: Record<string, string | null>;
  /** The variables that hold keys. */
  keys: string[];
  /** The APIs whose endpoint there needs no key. */
  keyless: ModelApi[];
  /** The variables that templates may read, and that are set. */
  variables: string[];
}

/** What every worker must have to take a job. */
export interface Requirements {
  sandbox: string;
  parts: { kind: Kind; name: string; plugin: string; version: string | null }[];
  keys: Pick<ModelNeeds, "api" | "credentials">[];
  variables: string[];
}

export function hasKey(worker: WorkerInfo, { api, credentials }: Requirements["keys"][number]): boolean {
  return worker.keyless.includes(api) || credentials.some((name) => worker.keys.includes(name));
}

export function fits(need: Resources, available: Resources): boolean {
  return need.cpus <= available.cpus && need.memoryMb <= available.memoryMb;
}

/** Why a worker cannot take a job, with the fix. Null if it can. */
export function whyUnsuitable(
  worker: WorkerInfo,
  { sandbox, parts, keys, variables }: Requirements,
): string | null {
  const subject = `The worker ${worker.name}`;
  const apart = "or give it another --task-queue";
  if (worker.version !== VERSION)
    return `${subject} runs benchgate ${worker.version}, and this is ${VERSION}. Use one version on both, ${apart}.`;
  const part = parts.find(({ kind, name }) => worker.parts[`${kind}/${name}`] === undefined);
  if (part)
    return `${subject} lacks the plugin "${part.plugin}", which adds ${part.name}. Start it with that --plugin, ${apart}.`;
  const other = parts.find(
    ({ kind, name, version }) => version !== null && worker.parts[`${kind}/${name}`] !== version,
  );
  if (other)
    return `${subject} has another version of the plugin "${other.plugin}". Start it with the same one, ${apart}.`;
  const broken = worker.sandboxes[sandbox];
  if (broken)
    return `${subject} cannot use the sandbox provider ${sandbox}. Mend that and restart it, ${apart}.\n${broken}`;
  const key = keys.find((needs) => !hasKey(worker, needs));
  if (key)
    return `${subject} has no ${key.credentials.join(" or ")}, though others have. Set it there, ${apart}.`;
  const variable = variables.find((name) => !worker.variables.includes(name));
  if (variable === undefined) return null;
  return `${subject} does not offer \${${variable}}, which the job reads. Set it there, and start the worker with --allow-variable ${variable}.`;
}
