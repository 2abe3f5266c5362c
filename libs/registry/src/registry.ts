import {
  fillStandIns,
  isBenchgateError,
  messageOf,
  nearMatches,
  usageError,
  infrastructureError,
} from "@benchgate/task";
import { adapterTyping, parseOptions } from "./options.js";
import {
  PLUGIN_API_VERSION,
  type Definition,
  type Kind,
  type Kinds,
  type Plugin,
  type Services,
} from "./plugin.js";

export const nouns: Record<Kind, string> = {
  agents: "agent",
  adapters: "adapter",
  sandboxes: "sandbox provider",
  verifiers: "verifier",
  checks: "check",
  stages: "stage",
};
export const kinds = Object.keys(nouns) as readonly Kind[];

interface Entry {
  kind: Kind;
  plugin: string;
  version: string | null;
  definition: Definition<unknown>;
}

function optionsOf({ kind, definition }: Entry, options: unknown): Promise<unknown> {
  const subject = `the ${nouns[kind]} "${definition.name}"`;
  return parseOptions(definition.options, options, subject, kind === "adapters" ? adapterTyping : undefined);
}

export interface Listing {
  kind: Kind;
  name: string;
  aliases: readonly string[];
  description: string;
  plugin: string;
}

/** Everything that the plugins of one benchgate instance add, by kind and name. */
export class Registry {
  readonly #entries = new Map<string, Entry>();
  readonly #instances = new Map<string, Promise<unknown>>();
  readonly #sources = new Set<string>();

  constructor(
    plugins: readonly Plugin[],
    private readonly services: Services,
  ) {
    for (const plugin of plugins) this.add(plugin);
  }

  /** `source` is how a configuration lists it. The same code again, as from a flag too, adds nothing. */
  add(plugin: Plugin, source?: string): void {
    const { name, apiVersion, version = null } = plugin;
    if (apiVersion !== PLUGIN_API_VERSION) {
      const message = `The plugin "${name}" targets API version ${apiVersion}, and this benchgate has version ${PLUGIN_API_VERSION}. Use a matching release of either.`;
      throw usageError("plugin-version", message);
    }
    if (source !== undefined) this.#sources.add(source);
    const same = (entry: Entry): boolean => entry.plugin === name && entry.version === version;
    if (source !== undefined && [...this.#entries.values()].some(same)) return;
    for (const kind of kinds) {
      for (const definition of plugin[kind] ?? []) this.#add({ kind, plugin: name, version, definition });
    }
  }

  /** The same plugins for a job that has more variables. */
  withServices(services: Services): Registry {
    const registry = new Registry([], services);
    for (const [key, entry] of this.#entries) registry.#entries.set(key, entry);
    for (const source of this.#sources) registry.#sources.add(source);
    return registry;
  }

  hasSource(source: string): boolean {
    return this.#sources.has(source);
  }

  list(kind?: Kind): Listing[] {
    return [...new Set(this.#entries.values())]
      .filter((entry) => kind === undefined || entry.kind === kind)
      .map(({ kind, plugin, definition: { name, aliases = [], description } }) => {
        return { kind, name, aliases, description, plugin };
      });
  }

  /** The name that `name` is, or is an alias of, in any letter case. The other methods take exact names, as options do. */
  canonicalName(kind: Kind, name: string): string {
    const typed = `${kind}/${name.trim().toLowerCase()}`;
    const [only, other] = [...this.#entries].filter(([key]) => key.toLowerCase() === typed);
    return (only && !other ? only[1] : this.#find(kind, name)).definition.name;
  }

  /** The version of the plugin that adds it. Built-ins have none. */
  versionOf(kind: Kind, name: string): string | null {
    return this.#find(kind, name).version;
  }

  /** The rules that a stage lets a repository set. */
  rulesOf(stage: string): readonly string[] {
    return this.#find("stages", stage).definition.rules ?? [];
  }

  /** Rejects as `get` would for these options, but creates nothing. */
  async checkOptions(kind: Kind, name: string, options: unknown): Promise<void> {
    await optionsOf(this.#find(kind, name), fillStandIns(options, this.services.env));
  }

  /** Creates on first use. The same name and options give the same instance. */
  async get<K extends Kind>(kind: K, name: string, options?: unknown): Promise<Kinds[K]> {
    const entry = this.#find(kind, name);
    const key = JSON.stringify([kind, entry.definition.name, options ?? {}]);
    const instance = this.#instances.get(key) ?? this.#create(entry, options);
    this.#instances.set(key, instance);
    try {
      return (await instance) as Kinds[K];
    } catch (error) {
      // An engine that is down now may be up for the next call.
      this.#instances.delete(key);
      throw error;
    }
  }

  async #create(entry: Entry, options: unknown): Promise<unknown> {
    const { kind, plugin, definition } = entry;
    const subject = `the ${nouns[kind]} "${definition.name}"`;
    const parsed = await optionsOf(entry, fillStandIns(options, this.services.env));
    try {
      return await definition.create(this.services, parsed);
    } catch (error) {
      if (isBenchgateError(error)) throw error;
      const message = `The plugin "${plugin}" failed to create ${subject}: ${messageOf(error)}`;
      throw infrastructureError("plugin-failed", message, error);
    }
  }

  #add(entry: Entry): void {
    for (const name of [entry.definition.name, ...(entry.definition.aliases ?? [])]) {
      const earlier = this.#entries.get(`${entry.kind}/${name}`);
      if (earlier) {
        const message = `The plugins "${earlier.plugin}" and "${entry.plugin}" both add the ${nouns[entry.kind]} "${name}". Rename one, or load only one.`;
        throw usageError("plugin-duplicate", message);
      }
      this.#entries.set(`${entry.kind}/${name}`, entry);
    }
  }

  #find(kind: Kind, name: string): Entry {
    const entry = this.#entries.get(`${kind}/${name}`);
    if (entry) return entry;
    const known = this.list(kind).flatMap((listing) => [listing.name, ...listing.aliases]);
    const near = nearMatches(name, known);
    const hint =
      near.length > 0 ? `Did you mean ${near.join(" or ")}?` : `There are: ${known.join(", ") || "none"}.`;
    throw usageError("unknown-name", `There is no ${nouns[kind]} named ${JSON.stringify(name)}. ${hint}`);
  }
}
