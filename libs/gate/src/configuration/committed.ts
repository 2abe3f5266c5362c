import { posix } from "node:path";
import { configSchema, type Config } from "@benchgate/config";
import { CONFIG_FILE, MISSPELT, misspelt, readConfig, settle } from "@benchgate/job-file";
import type { Change, Commit, Registry } from "@benchgate/registry";
import { usageError } from "@benchgate/task";

const CODE_ENDING = /\.([cm]?[jt]sx?|json)$/;
const PLUGIN_ENDINGS = ["", ".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"];

/** A commit's `benchgate.yaml`, or null if it has none. */
export async function committedConfig(change: Change, commit: "base" | "head"): Promise<Config | null> {
  const where = commit === "base" ? ` (of ${change.baseSha.slice(0, 12)})` : "";
  const bytes = await change.readFile(CONFIG_FILE, commit);
  if (bytes) return readConfig(bytes, CONFIG_FILE + where, null);
  if (await change.has(CONFIG_FILE, commit))
    throw usageError(
      "bad-config",
      `${CONFIG_FILE}${where} is a folder, or a link to no file. Make it a file.`,
    );
  if (await change.has(MISSPELT, commit)) throw misspelt(MISSPELT + where);
  return null;
}

export async function configDiffers(change: Change, one: Commit, other: Commit): Promise<boolean> {
  return (await change.differs(CONFIG_FILE, one, other)) || change.differs(MISSPELT, one, other);
}

/** The head's configuration. It rejects if, once merged, it would stop every gate. None of the head's code runs. */
export async function usableHeadConfig(change: Change, registry: Registry): Promise<Config> {
  const config = (await committedConfig(change, "head")) ?? configSchema.parse({});
  refuseCredentials(config);
  await requirePluginFiles(change, config);
  // A plugin that is new or changed may add any name.
  const knowsEveryName =
    config.plugins.length === 0 ||
    (config.plugins.every((source) => registry.hasSource(source)) &&
      !(await change.changedPaths()).some((path) => CODE_ENDING.test(path)));
  if (knowsEveryName) await requireKnownNames(config, registry);
  return config;
}

export function refuseCredentials({ passCredentials }: Config): void {
  if (!passCredentials) return;
  throw usageError(
    "bad-config",
    "passCredentials would show your keys to a pull request's code. Remove it from the configuration of gates.",
  );
}

/** Refuses a name that no plugin has, and options that a part of a gate does not take. */
export async function requireKnownNames(read: Config, registry: Registry): Promise<void> {
  const { gate, options } = settle(read, {}, registry);
  for (const entry of gate.agents ?? []) registry.canonicalName("agents", entry.trim().split(":")[0] ?? "");
  for (const kind of ["agents", "checks", "sandboxes", "stages", "verifiers"] as const)
    for (const [name, given] of Object.entries(options[kind])) await registry.checkOptions(kind, name, given);
}

/** Refuses a plugin whose file the head lacks. A package cannot be looked for in a commit. */
export async function requirePluginFiles(change: Change, { plugins }: Config, newToo = true): Promise<void> {
  for (const source of plugins) {
    if (posix.isAbsolute(source) || (await hasPlugin(change, source, "head"))) continue;
    if ((newToo && source.startsWith("./")) || (await hasPlugin(change, source, "merge-base"))) {
      const message = `${CONFIG_FILE} lists the plugin ${source}, which the head does not have. Commit it, or take it off the list.`;
      throw usageError("bad-config", message);
    }
  }
}

async function hasPlugin(change: Change, source: string, commit: Commit): Promise<boolean> {
  const stem = posix.normalize(source).replace(/\/$/, "").replace(CODE_ENDING, "");
  const found = await Promise.all(PLUGIN_ENDINGS.map((ending) => change.has(stem + ending, commit)));
  return found.includes(true);
}
