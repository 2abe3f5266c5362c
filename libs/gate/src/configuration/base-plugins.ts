import { mkdir, mkdtemp, realpath, rm } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import type { Config } from "@benchgate/config";
import {
  loadPlugin,
  type Change,
  type PluginOrigin,
  type Registry,
  type Services,
} from "@benchgate/registry";

interface Platform {
  registry: Registry;
  services: Services;
}

/** Adds the plugins that a configuration lists. Paths start from the folder of its file. */
export async function addPlugins(
  { registry, services }: Platform,
  sources: readonly string[],
  from: PluginOrigin | string,
): Promise<void> {
  for (const source of sources) registry.add(await loadPlugin(source, from, services), source);
}

/** A gate's plugins, from the base commit, so that a pull request runs no code on the host. */
export class BasePlugins {
  #scratch: string | undefined;

  constructor(private readonly platform: Platform) {}

  async add(change: Change, config: Config, notice: (message: string) => void): Promise<void> {
    if (config.plugins.length === 0) return;
    const parent = join(this.platform.services.home, "plugins");
    await mkdir(parent, { recursive: true });
    const folder = (this.#scratch = await realpath(await mkdtemp(join(parent, "base-"))));
    const read = new Set<string>();
    const readCommitted = async (path: string): Promise<Buffer | null> => {
      const bytes = await change.readBaseFile(path);
      if (bytes) read.add(path);
      return bytes;
    };
    for (const source of config.plugins) await exportFolderOf(source, change, config, folder);
    await addPlugins(this.platform, config.plugins, { folder, readCommitted });
    for (const path of read) {
      if (await change.readChangedFile(path))
        notice(`The pull request changes ${path}, a plugin's file, which applies only after the merge.`);
    }
  }

  async remove(): Promise<void> {
    if (this.#scratch !== undefined) await rm(this.#scratch, { recursive: true, force: true });
  }
}

/** For the data that a plugin reads from beside its code. The repository's root is too large for that. */
async function exportFolderOf(source: string, change: Change, config: Config, root: string): Promise<void> {
  const path = posix.normalize(source).replace(/\/$/, "");
  const isFile = (file: string): Promise<unknown> => change.readBaseFile(file);
  const entries = ["index.ts", "index.js", "index.mjs", "package.json"].map((name) => `${path}/${name}`);
  const isFolder = (await Promise.all(entries.map(isFile))).some(Boolean);
  const folder = isFolder ? path : (await isFile(path)) ? dirname(path) : ".";
  if (folder !== ".") await change.exportTask(folder, { ...config, images: {} }, root, "base");
}
