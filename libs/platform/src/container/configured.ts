import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { configSchema } from "@benchgate/config";
import { CONFIG_FILE, configForPath, rootOf, settle } from "@benchgate/job-file";
import { loadPlugin, tokens } from "@benchgate/registry";
import { MANIFEST_FILE, readManifest, type JobRequest } from "@benchgate/store";
import { usageError } from "@benchgate/task";
import { Trust } from "@benchgate/trust";
import type { Container } from "inversify";
import type { CallOptions } from "./call.js";
import { withOwnRegistry } from "./compose.js";

/**
 * The container for a call on these paths, with the plugins of their configuration. It rejects if that
 * configuration is not trusted. `builds` says whether the call builds base images from the disk.
 */
export async function withPluginsOfPaths(
  instance: Container,
  call: CallOptions,
  paths: readonly string[] = ["."],
  builds = false,
): Promise<Container> {
  const cwd = instance.get(tokens.cwd);
  const named = call.config !== undefined;
  let own: Container | undefined;
  for (const root of new Set(paths.map((path) => rootOf(resolve(cwd, path), cwd)))) {
    // The command reads it again, and reports what is wrong with it.
    const read = await configForPath(root, call.config, cwd).catch(() => null);
    if (read?.file === undefined) continue;
    const { config, file } = read;
    await instance.get(Trust).requireConfig({ file, config, root, named, builds }, call);
    if (config.plugins.length === 0) continue;
    if (!named && existsSync(join(dirname(file), "task.toml"))) {
      const message = `${file} lies in a task, and a task may not run plugins on the host. If you trust it, name it with --config.`;
      throw usageError("bad-config", message);
    }
    await addPlugins((own ??= withOwnRegistry(instance)), config.plugins, file);
  }
  return own ?? instance;
}

/** The configuration for a path, with the call's choices over it. */
export async function settingsFor(
  container: Container,
  path: string,
  options: CallOptions & Parameters<typeof settle>[1],
): Promise<Pick<JobRequest, "config" | "configFile" | "repositoryRoot">> {
  const { config, repositoryRoot, file } = await configForPath(
    path,
    options.config,
    container.get(tokens.cwd),
  );
  return {
    config: settle(config, options, container.get(tokens.registry)),
    configFile: file,
    repositoryRoot,
  };
}

/** A job goes on with the plugins that it started with, though another commit may be checked out by now. */
export async function withPluginsOfJob(
  instance: Container,
  call: CallOptions,
  given: string,
): Promise<Container> {
  const jobDir = resolve(instance.get(tokens.cwd), given);
  const stored = (await readManifest(jobDir).catch(() => null))?.request;
  if (!stored) return instance;
  const trust = instance.get(Trust);
  await trust.requireJob(join(jobDir, MANIFEST_FILE), call);
  const { repositoryRoot: root, configFile: file = join(root, CONFIG_FILE) } = stored;
  const { plugins } = stored.config;
  if (plugins.length === 0) return instance;
  await trust.requireConfig({ file, config: configSchema.parse({ plugins }), root, named: false }, call);
  const own = withOwnRegistry(instance);
  await addPlugins(own, plugins, file);
  return own;
}

/** Paths start from the folder of the file that lists them. */
async function addPlugins(own: Container, sources: readonly string[], file: string): Promise<void> {
  const [registry, services] = [own.get(tokens.registry), own.get(tokens.services)];
  for (const source of sources) registry.add(await loadPlugin(source, dirname(file), services), source);
}
