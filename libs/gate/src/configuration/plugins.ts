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

/** Loads the plugins that a gate's configuration lists. */
export class GatePlugins {
  #scratch: string | undefined;

  constructor(
    private readonly registry: Registry,
    private readonly services: Services,
  ) {}

  /** Paths start from `from`, the folder of the configuration's file. */
  async add(sources: readonly string[], from: PluginOrigin | string): Promise<void> {
    for (const source of sources) this.registry.add(await loadPlugin(source, from, this.services), source);
  }

  /** From the base commit, so that a pull request runs no code on the host. */
  async addFromBase(change: Change, config: Config, notice: (message: string) => void): Promise<void> {
    if (config.plugins.length === 0) return;
    const parent = join(this.services.home, "plugins");
    await mkdir(parent, { recursive: true });
    const folder = (this.#scratch = await realpath(await mkdtemp(join(parent, "base-"))));
    const read = new Set<string>();
    const readCommitted = async (path: string): Promise<Buffer | null> => {
      const bytes = await change.readBaseFile(path);
      if (bytes) read.add(path);
      return bytes;
    };
    for (const source of config.plugins) await exportFolderOf(source, change, config, folder);
    await this.add(config.plugins, { folder, readCommitted });
    for (const path of read) {
      if (await change.readChangedFile(path))
        notice(`The pull request changes ${path}, a plugin's file, which applies only after the merge.`);
    }
  }

  async removeFiles(): Promise<void> {
    if (this.#scratch !== undefined)
      await rm(this.#scratch, { recursive: true, force: true }).catch(() => undefined);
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
