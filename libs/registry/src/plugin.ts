import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Adapter } from "./interfaces/adapter.js";
import type { Agent } from "./interfaces/agent.js";
import type { Check } from "./interfaces/check.js";
import type { Locks } from "./interfaces/locks.js";
import type { SandboxProvider } from "./interfaces/provider.js";
import type { Stage } from "./interfaces/stage.js";
import type { Verifier } from "./interfaces/verifier.js";

export const PLUGIN_API_VERSION = 1;

/** What benchgate hands to everything that a plugin creates. */
export interface Services {
  /** `BENCHGATE_HOME`. Keep caches in a folder of your own under it. */
  home: string;
  /** The host's variables. Read these, not `process.env`. */
  env: Readonly<Record<string, string | undefined>>;
  locks: Locks;
}

/** What a plugin can add, by the key under which it lists them. */
export interface Kinds {
  agents: Agent;
  adapters: Adapter;
  sandboxes: SandboxProvider;
  verifiers: Verifier;
  checks: Check;
  stages: Stage;
}
export type Kind = keyof Kinds;

export interface Definition<Made, Options = unknown> {
  name: string;
  aliases?: readonly string[];
  description: string;
  /** For a stage: the rules of its findings that `rules` in `benchgate.yaml` may set, and that a task may waive. */
  rules?: readonly string[];
  /** Any Standard Schema, such as zod's. Without one, the definition takes no options. */
  options?: StandardSchemaV1<unknown, Options>;
  /** Called on first use, once for each set of options. Import heavy modules here. */
  create(services: Services, options: Options): Made | Promise<Made>;
}

export type Plugin = {
  name: string;
  apiVersion: number;
  /** Gates reuse no result of another version. A file or a package needs none: its code is its version. */
  version?: string;
} & { [K in Kind]?: readonly Definition<Kinds[K]>[] };

export function definePlugin(plugin: Plugin): Plugin {
  return plugin;
}

/** Infers the type of `create`'s options from their schema. */
type Define<Made> = <Options = undefined>(definition: Definition<Made, Options>) => Definition<Made, Options>;

export const defineAgent: Define<Agent> = (definition) => definition;
export const defineAdapter: Define<Adapter> = (definition) => definition;
export const defineSandbox: Define<SandboxProvider> = (definition) => definition;
export const defineVerifier: Define<Verifier> = (definition) => definition;
export const defineCheck: Define<Check> = (definition) => definition;
export const defineStage: Define<Stage> = (definition) => definition;
