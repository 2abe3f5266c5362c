import { existsSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import {
  machineResources,
  type Image,
  type ImageRequest,
  type Machine,
  type Sandbox,
  type SandboxProvider,
  type SandboxSpec,
  type Services,
  type Stored,
} from "@benchgate/registry";
import { ifExists, taskError } from "@benchgate/task";
import { findHost } from "./host.js";
import { hostImage, rootImage } from "./images/bases.js";
import { isSnapshot, readRecipe } from "./images/recipe.js";
import { storedImages } from "./images/stored.js";
import { NetworkSource } from "./network/networks.js";
import { probe } from "./probe.js";
import { killInit } from "./process/init.js";
import { PipeSource } from "./process/pipes.js";
import { LocalSandbox, type Runtime } from "./sandbox.js";
import { Spares } from "./spare.js";
import { runFolder, Store, storePath } from "./store.js";

export class LocalProvider implements SandboxProvider {
  readonly capabilities = {
    networkModes: ["public", "no-network"],
    rootFolders: true,
    namedImages: false,
    ownPorts: true,
    guardsNetwork: true,
  } as const;
  private readonly live = new Map<LocalSandbox, SandboxSpec>();
  /** Snapshots that were removed while a sandbox still stood on them. */
  private readonly doomed = new Set<string>();
  private readonly spares = new Spares((spec) => this.startNew(spec));
  private made: Runtime | undefined;

  constructor(private readonly services: Services) {}

  /** Made on first use, so that a machine that lacks something can still list the provider. */
  private get runtime(): Runtime {
    if (this.made) return this.made;
    const host = findHost();
    return (this.made = {
      store: new Store(host, this.services),
      pipes: new PipeSource(host),
      networks: new NetworkSource(host),
    });
  }

  async probe(): Promise<void> {
    await probe(this.runtime);
  }

  async describeNetwork(): Promise<{ message: string; limited: boolean }> {
    return this.runtime.networks.describe();
  }

  async image(request: ImageRequest): Promise<Image> {
    const { source, signal } = request;
    signal.throwIfAborted();
    if (source.kind === "named") return hostImage(this.runtime.store, source.name, request);
    if (source.kind === "root") return rootImage(this.runtime.store, source.path, request);
    const { buildImage } = await import("./build/build.js");
    return buildImage(this.runtime, source, request);
  }

  async start(spec: SandboxSpec): Promise<Sandbox> {
    if (spec.network.mode === "allowlist") {
      throw taskError(
        "unsupported",
        'The local provider cannot enforce the network mode "allowlist". Use "public" or "no-network".',
      );
    }
    return this.spares.take(spec);
  }

  private async startNew(spec: SandboxSpec): Promise<LocalSandbox> {
    const recipe = await readRecipe(this.runtime.store, spec.image);
    const onDisposed = (): Promise<void> => {
      this.live.delete(sandbox);
      return this.removeIfUnused(spec.image.id);
    };
    const sandbox: LocalSandbox = await LocalSandbox.start(this.runtime, spec, recipe, { onDisposed });
    this.live.set(sandbox, spec);
    return sandbox;
  }

  async removeSnapshot({ id }: Image): Promise<void> {
    if (!isSnapshot(id)) return;
    await rm(this.runtime.store.path(`${id}/recipe.json`), { force: true });
    this.doomed.add(id);
    await this.removeIfUnused(id);
  }

  private async removeIfUnused(id: string): Promise<void> {
    const isUsed = [...this.live.values()].some((spec) => spec.image.id === id);
    if (!isUsed && this.doomed.delete(id)) await this.runtime.store.remove(id);
  }

  machine(): Promise<Machine> {
    return Promise.resolve({ ...machineResources(), folders: [] });
  }

  async stored(): Promise<Stored[]> {
    return existsSync(storePath(this.services.home, "cache")) ? storedImages(this.runtime.store) : [];
  }

  async removeRun(runId: string): Promise<void> {
    await this.spares.drop(runId);
    const ours = [...this.live].filter(([, spec]) => spec.runId === runId);
    await Promise.all(ours.map(([sandbox]) => sandbox.dispose()));
    const folder = runFolder(runId);
    const names = await ifExists(readdir(storePath(this.services.home, folder)));
    if (!names) return;
    const { store } = this.runtime;
    await Promise.all(names.map((name) => killInit(store.path(`${folder}/${name}`))));
    await store.remove(folder);
  }
}
