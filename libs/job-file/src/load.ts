import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { configSchema, wholeNumber, type Config } from "@benchgate/config";
import { requireKnownRules } from "@benchgate/lint";
import type { Registry } from "@benchgate/registry";
import { codeOf, decodeText, messageOf, usageError } from "@benchgate/task";

export const CONFIG_FILE = "benchgate.yaml";
export const MISSPELT = "benchgate.yml";
const JOB_KEY = /^(\s*"|)(datasets|job_name|jobs_dir|n_attempts|n_concurrent_trials)"?\s*:/m;

export async function configFromFile(file: string, cwd: string): Promise<Config> {
  const path = resolve(cwd, file);
  const bytes = await readFile(path).catch((error: unknown) => {
    const cause = codeOf(error) === "ENOENT" ? "does not exist" : `cannot be read (${messageOf(error)})`;
    throw usageError(
      "bad-config",
      `The configuration file ${JSON.stringify(file)} ${cause}. Check --config.`,
    );
  });
  return parse(bytes, file, dirname(path)).catch((error: unknown) => {
    // Harbor's --config takes a job file.
    if (!JOB_KEY.test(decodeText(bytes))) throw error;
    throw usageError(
      "bad-config",
      `${file} looks like a job file. Give it with -c. --config takes a ${CONFIG_FILE}.`,
      error,
    );
  });
}

/** Ignoring it would drop its budget and network settings without a word. */
export function misspelt(file: string): Error {
  return usageError("bad-config", `${file} is not read. Rename it to ${CONFIG_FILE}.`);
}

/**
 * The configuration for tasks on disk: the given file, else the one at their repository's root. That
 * root is the nearest folder above them with a `benchgate.yaml` or a `.git`, else the current folder.
 * The `file` that it gives is absolute.
 */
export async function configForPath(
  path: string,
  file: string | undefined,
  cwd: string,
): Promise<{ config: Config; repositoryRoot: string; file: string | undefined }> {
  const repositoryRoot = rootOf(path, cwd);
  const own = join(repositoryRoot, CONFIG_FILE);
  const chosen = file ?? (existsSync(own) ? own : undefined);
  if (chosen === undefined && existsSync(join(repositoryRoot, MISSPELT)))
    throw misspelt(join(repositoryRoot, MISSPELT));
  return {
    config: chosen === undefined ? configSchema.parse({}) : await configFromFile(chosen, cwd),
    repositoryRoot,
    file: chosen && resolve(cwd, chosen),
  };
}

/** The folder whose configuration applies to a path. */
export function rootOf(path: string, cwd: string): string {
  return rootAbove(path) ?? cwd;
}

function rootAbove(folder: string): string | undefined {
  if ([CONFIG_FILE, MISSPELT, ".git"].some((name) => existsSync(join(folder, name)))) return folder;
  return dirname(folder) === folder ? undefined : rootAbove(dirname(folder));
}

export async function parse(bytes: Uint8Array, name: string, folder: string | null): Promise<Config> {
  return (await import("./parse.js")).parseConfig(bytes, name, folder);
}

/** Reads `KEY=VALUE` arguments, whose values are YAML. */
export async function parseSettings(settings: readonly string[]): Promise<Record<string, unknown>> {
  return Object.fromEntries(settings.map((await import("./yaml.js")).parseSetting));
}

/** Applies the caller's choices over the file's, and refuses a name that no plugin has. */
export function settle(
  config: Config,
  choices: Partial<Pick<Config, "sandbox" | "concurrency" | "retries">>,
  registry: Registry,
): Config {
  const { sandbox = config.sandbox, concurrency = config.concurrency, retries = config.retries } = choices;
  requirePlugins(config, registry);
  requireKnownRules(config, registry);
  const named = (kind: keyof Config["options"]): Config["options"][typeof kind] =>
    Object.fromEntries(
      Object.entries(config.options[kind]).map(([name, options]) => [
        registry.canonicalName(kind, name),
        options,
      ]),
    );
  return {
    ...config,
    sandbox: sandbox.trim().toLowerCase() === "auto" ? "auto" : registry.canonicalName("sandboxes", sandbox),
    concurrency: wholeNumber("concurrency", concurrency, 1),
    retries: wholeNumber("retries", retries, 0),
    verifier: registry.canonicalName("verifiers", config.verifier),
    gate: { ...config.gate, baseline: registry.canonicalName("agents", config.gate.baseline) },
    options: {
      adapters: named("adapters"),
      agents: named("agents"),
      sandboxes: named("sandboxes"),
      verifiers: named("verifiers"),
      checks: named("checks"),
    },
  };
}

/** Only the configuration of a path that the caller names may load plugins, never one that a job file leads to. */
function requirePlugins({ plugins }: Config, registry: Registry): void {
  const missing = plugins.filter((source) => !registry.hasSource(source));
  if (missing.length === 0) return;
  throw usageError(
    "bad-config",
    `The tasks' ${CONFIG_FILE} lists plugins that are not loaded: ${missing.join(", ")}. They run on the host. If you trust them, name that file with --config.`,
  );
}
