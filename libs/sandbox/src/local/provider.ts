import { existsSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { machineResources } from "@benchgate/kit";
import type {
  Image,
  ImageRequest,
  Machine,
  Sandbox,
  SandboxProvider,
  SandboxSpec,
  Services,
  Stored,
} from "@benchgate/registry";
import { ifExists } from "@benchgate/task";
import { refuseAllowlist } from "../shared/index.js";
import { findHost } from "./host/host.js";
import { hostImage, rootImage } from "./images/bases.js";
import { isSnapshot, storedImages } from "./images/recipe.js";
import { runFolder, Store, storePath } from "./images/store.js";
import { NetworkSource } from "./network/networks.js";
import { killInit } from "./process/init.js";
import { PipeSource } from "./process/pipes.js";
import { probe } from "./sandbox/probe.js";
import { type Runtime, LocalSandbox } from "./sandbox/sandbox.js";
import { Spares } from "./sandbox/spare.js";

export class LocalProvider implements SandboxProvider {
  readonly capabilities = {
    networkModes: ["public", "no-network"],
    rootFolders: true,
    namedImages: false,
    ownPorts: true,
    guardsNetwork: true,
  } as const;
  private readonly live = new Map<LocalSandbox, SandboxSpec>();
  /** Snapshots that were removed while a sandbox still used them. */
  private readonly removedSnapshots = new Set<string>();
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
    refuseAllowlist("local", spec.network);
    return this.spares.take(spec);
  }

  private async startNew(spec: SandboxSpec): Promise<LocalSandbox> {
    const onDisposed = (): Promise<void> => {
      this.live.delete(sandbox);
      return this.removeIfUnused(spec.image.id);
    };
    const sandbox: LocalSandbox = await LocalSandbox.start(this.runtime, spec, { onDisposed });
    this.live.set(sandbox, spec);
    return sandbox;
  }

  async removeSnapshot({ id }: Image): Promise<void> {
    if (!isSnapshot(id)) return;
    await rm(this.runtime.store.path(`${id}/recipe.json`), { force: true });
    this.removedSnapshots.add(id);
    await this.removeIfUnused(id);
  }

  private async removeIfUnused(id: string): Promise<void> {
    const isUsed = [...this.live.values()].some((spec) => spec.image.id === id);
    if (!isUsed && this.removedSnapshots.delete(id)) await this.runtime.store.remove(id);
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
