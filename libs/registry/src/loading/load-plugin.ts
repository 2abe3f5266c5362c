import type { PluginFiles, PluginOrigin } from "./origin.js";
import type { Plugin, Services } from "../plugin.js";

export { injected } from "./injected.js";
export type { PluginOrigin };

/** An inversify `ContainerModule` that binds `tokens.plugin`. What it binds can inject `tokens.services`. */
export interface PluginModule {
  readonly id: unknown;
  load(options: never): unknown;
}

/** A plugin, or a file or a package whose default export is one. */
export type PluginSource = Plugin | PluginModule | string;

/** A plugin from a file or a package gets the digest of its code as its version. `from` may be just a folder. */
export async function loadPlugin(
  source: PluginSource,
  from: PluginOrigin | string,
  services: Services,
): Promise<Plugin> {
  const { load } = await import("./load.js");
  return load(source, typeof from === "string" ? { folder: from } : from, services);
}

/** Compiles a plugin to learn its files, and runs none of its code. */
export async function inspectPlugin(specifier: string, folder: string): Promise<PluginFiles> {
  return (await import("./load.js")).inspect(specifier, folder);
}
