import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { configSchema, type Config } from "@benchgate/config";
import { codeOf, decodeText, messageOf, usageError } from "@benchgate/task";

export const CONFIG_FILE = "benchgate.yaml";
export const MISSPELT = "benchgate.yml";
const JOB_KEY = /^(\s*"|)(datasets|job_name|jobs_dir|n_attempts|n_concurrent_trials)"?\s*:/m;

/** Reads a `benchgate.yaml`. `folder` is where it lies, or null if it comes from a commit. */
export async function readConfig(bytes: Uint8Array, name: string, folder: string | null): Promise<Config> {
  return (await import("./parse.js")).parseConfig(bytes, name, folder);
}

export async function configFromFile(file: string, cwd: string): Promise<Config> {
  const path = resolve(cwd, file);
  const bytes = await readFile(path).catch((error: unknown) => {
    const cause = codeOf(error) === "ENOENT" ? "does not exist" : `cannot be read (${messageOf(error)})`;
    throw usageError(
      "bad-config",
      `The configuration file ${JSON.stringify(file)} ${cause}. Check --config.`,
    );
  });
  return readConfig(bytes, file, dirname(path)).catch((error: unknown) => {
    // Harbor's --config takes a job file.
    if (!JOB_KEY.test(decodeText(bytes))) throw error;
    throw usageError(
      "bad-config",
      `${file} looks like a job file. Give it with -c. --config takes a ${CONFIG_FILE}.`,
      error,
    );
  });
}

/** The error for a `benchgate.yml`. Ignoring that file would silently drop its budget and network settings. */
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
  if ([CONFIG_FILE, MISSPELT, ".git"].some((name) => existsSync(join(path, name)))) return path;
  return dirname(path) === path ? cwd : rootOf(dirname(path), cwd);
}
