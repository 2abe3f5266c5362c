import type { Kind, ModelApi, ModelNeeds } from "@benchgate/registry";
import type { Resources } from "@benchgate/runner";
import { queueNameOf, VERSION } from "./address.js";
import type { Link } from "./link.js";

/** What a worker says of itself in the store. It holds names, and no variable's value. */
export interface Card {
  name: string;
  version: string;
  /** It writes the card again this often while it lives. */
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

export function cardsFolder({ namespace, address }: Link): string {
  return `workers/${encodeURIComponent(namespace)}@${queueNameOf(address)}`;
}

export function hasKey(card: Card, { api, credentials }: Requirements["keys"][number]): boolean {
  return card.keyless.includes(api) || credentials.some((name) => card.keys.includes(name));
}

export function fits(need: Resources, room: Resources): boolean {
  return need.cpus <= room.cpus && need.memoryMb <= room.memoryMb;
}

/** Why a worker cannot take a job, with the fix. Null if it can. */
export function objectionOf(card: Card, { sandbox, parts, keys, variables }: Requirements): string | null {
  const worker = `The worker ${card.name}`;
  const apart = "or give it another --task-queue";
  if (card.version !== VERSION)
    return `${worker} runs benchgate ${card.version}, and this is ${VERSION}. Use one version on both, ${apart}.`;
  const part = parts.find(({ kind, name }) => card.parts[`${kind}/${name}`] === undefined);
  if (part)
    return `${worker} lacks the plugin "${part.plugin}", which adds ${part.name}. Start it with that --plugin, ${apart}.`;
  const other = parts.find(
    ({ kind, name, version }) => version !== null && card.parts[`${kind}/${name}`] !== version,
  );
  if (other)
    return `${worker} has another version of the plugin "${other.plugin}". Start it with the same one, ${apart}.`;
  const broken = card.sandboxes[sandbox];
  if (broken)
    return `${worker} cannot use the sandbox provider ${sandbox}. Mend that and restart it, ${apart}.\n${broken}`;
  const key = keys.find((needs) => !hasKey(card, needs));
  if (key)
    return `${worker} has no ${key.credentials.join(" or ")}, though others have. Set it there, ${apart}.`;
  const variable = variables.find((name) => !card.variables.includes(name));
  if (variable === undefined) return null;
  return `${worker} does not offer \${${variable}}, which the job reads. Set it there, and start the worker with --allow-variable ${variable}.`;
}
