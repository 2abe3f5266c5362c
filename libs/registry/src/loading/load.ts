import { randomUUID } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { messageOf, usageError } from "@benchgate/task";
import { Container, type ContainerModule } from "inversify";
import { z } from "zod";
import { PLUGIN_API_VERSION, type Plugin, type Services } from "../plugin.js";
import { kinds } from "../registry.js";
import { pluginTokens } from "../tokens.js";
import { guarded, method, type Locate } from "./guard.js";
import type { PluginFiles, PluginOrigin } from "./origin.js";

const isSchema = (value: unknown): boolean => "~standard" in Object(value);
/** `--agents` splits at commas, and each entry at its colon. */
const partName = z.string().regex(/^[^\s:,]+$/, "Give a name with no space, colon or comma");
const definitionShape = z.object({
  name: partName,
  aliases: z.array(partName).optional(),
  description: z.string(),
  options: z.custom(isSchema, "Give a Standard Schema, such as zod's").optional(),
  rules: z.array(z.string()).optional(),
  create: method,
});
const pluginShape = z.strictObject({
  name: z.string().min(1),
  apiVersion: z.int(),
  version: z.string().optional(),
  ...Object.fromEntries(kinds.map((kind) => [kind, z.array(definitionShape).optional()])),
});

export async function load(given: unknown, origin: PluginOrigin, services: Services): Promise<Plugin> {
  if (typeof given !== "string") {
    const plugin = await toPlugin(given, nameOf(given), services);
    // Nothing tells whether its code has changed, so no earlier instance's score may stand for this one's.
    return { ...plugin, version: plugin.version ?? `unversioned-${randomUUID()}` };
  }
  const { exported, digest, locate } = await importPlugin(given, origin).catch((error: unknown) => {
    throw notLoaded(`The plugin ${given}`, error);
  });
  const plugin = await toPlugin(exported, `The default export of ${given}`, services, locate);
  return { ...plugin, version: digest };
}

export async function inspect(specifier: string, folder: string): Promise<PluginFiles> {
  const { compile } = await import("./compile.js");
  const { sources } = await compile(specifier, { folder }).catch((error: unknown) => {
    throw notLoaded(`The plugin ${specifier}`, error);
  });
  return sources();
}

async function importPlugin(
  specifier: string,
  origin: PluginOrigin,
): Promise<{ exported: unknown; digest: string; locate: Locate }> {
  const { code, digest, placeOf } = await (await import("./compile.js")).compile(specifier, origin);
  // A new file is a new module, so that no two instances of benchgate share a plugin's state.
  const folder = await mkdtemp(join(tmpdir(), "benchgate-plugin-"));
  try {
    const file = join(folder, "plugin.mjs");
    await writeFile(file, code);
    const locate: Locate = (error) => {
      const [, after = ""] = String((Object(error) as Error).stack).split(`${basename(folder)}/plugin.mjs:`);
      const [, line, column] = /^(\d+):(\d+)/.exec(after) ?? [];
      return line ? placeOf(Number(line), Number(column)) : null;
    };
    const loaded = (await import(pathToFileURL(file).href)) as { default?: { default?: unknown } | null };
    // CommonJS that was compiled from an ES module has its default export one level down.
    return { exported: loaded.default?.default ?? loaded.default, digest, locate };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function toPlugin(
  exported: unknown,
  subject: string,
  services: Services,
  locate?: Locate,
): Promise<Plugin> {
  const plugin = isContainerModule(exported)
    ? await pluginOfModule(exported, services).catch((error: unknown) => {
        throw notLoaded(`${subject}, an inversify module,`, error);
      })
    : exported;
  // Another version may have another shape. The registry refuses it by name.
  const other = z.object({ name: z.string(), apiVersion: z.int().refine((n) => n !== PLUGIN_API_VERSION) });
  const { error } = pluginShape.safeParse(plugin);
  if (other.safeParse(plugin).success) return plugin as Plugin;
  if (!error) return guarded(plugin as Plugin, locate);
  throw usageError(
    "plugin-failed",
    `${subject} is not a plugin. Make it with definePlugin.\n${z.prettifyError(error)}`,
  );
}

/** By its shape, since the plugin has its own copy of inversify. */
function isContainerModule(value: unknown): value is ContainerModule {
  const { id, load } = Object(value) as Partial<Record<string, unknown>>;
  return id !== undefined && typeof load === "function";
}

async function pluginOfModule(module: ContainerModule, services: Services): Promise<object> {
  const container = new Container({ defaultScope: "Singleton" });
  container.bind(pluginTokens.services).toConstantValue(services);
  await container.loadAsync(module);
  if (!container.isBound(pluginTokens.plugin)) throw new Error("It must bind tokens.plugin.");
  const made = await container.getAsync<Record<string, unknown>>(pluginTokens.plugin);
  // An instance of a class also holds what was injected into it.
  return Object.fromEntries(Object.keys(pluginShape.shape).map((key) => [key, made[key]]));
}

function nameOf(given: unknown): string {
  const { name } = Object(given) as { name?: unknown };
  return typeof name === "string" ? `The entry "${name}" of plugins` : "An entry of plugins";
}

function notLoaded(subject: string, error: unknown): Error {
  return usageError("plugin-failed", `${subject} did not load: ${messageOf(error)}`, error);
}
