import { setMaxListeners } from "node:events";
import { rename } from "node:fs/promises";
import { hostname } from "node:os";
import { basename, posix } from "node:path";
import type {
  DownloadRequest,
  DownloadResult,
  ExecRequest,
  ExecResult,
  Image,
  Sandbox,
  SandboxSpec,
  Upload,
} from "@benchgate/registry";
import { type Note, codeOf, infrastructureError, isBenchgateError, messageOf } from "@benchgate/task";
import { type Attributes, limitNotes, sandboxGone } from "../../shared/index.js";
import { ensureFolder } from "../files/put.js";
import { download, upload } from "../files/transfer.js";
import { Folder, locate, readAt } from "../files/tree.js";
import { resolveUser } from "../files/users.js";
import { runInNamespaces } from "../host/host.js";
import { type Recipe, DEFAULT_PATH, readRecipe } from "../images/recipe.js";
import { takeSnapshot } from "../images/snapshot.js";
import type { Store } from "../images/store.js";
import type { NetworkSource, SandboxNetwork } from "../network/networks.js";
import { execute, notStarted } from "../process/exec.js";
import { type Init, startInit } from "../process/init.js";
import { killAll } from "../process/kill.js";
import { writeLayout } from "../process/layout.js";
import { ensureOuterRoot, SANDBOX_ROOT } from "../process/outer-root.js";
import type { PipeSource } from "../process/pipes.js";

export interface Runtime {
  store: Store;
  pipes: PipeSource;
  networks: NetworkSource;
}

interface StartOptions {
  /** Its writes will become a cached layer. */
  durable?: boolean;
  onDisposed?: () => Promise<void>;
}

export class LocalSandbox implements Sandbox {
  readonly id: string;
  readonly workdir: string;
  readonly warnings: readonly Note[];
  /** The sandbox's files. An open folder keeps the mounts alive, so it is closed before they are removed. */
  readonly root: Folder;
  /** The owner of what we make in it. Unset without root, where there is only one user. */
  readonly rootOwner: Attributes["owner"];
  private readonly closing = new AbortController();
  private readonly pending = new Set<Promise<unknown>>();
  private stopped: Promise<void> | undefined;
  private disposed: Promise<void> | undefined;

  private constructor(
    private readonly runtime: Runtime,
    private readonly name: string,
    private readonly spec: SandboxSpec,
    readonly recipe: Recipe,
    readonly init: Init,
    private readonly network: SandboxNetwork,
    private readonly options: StartOptions,
  ) {
    const { isRoot, uid } = init.host;
    this.id = basename(name);
    this.workdir = posix.resolve("/", spec.workdir ?? recipe.workdir);
    this.warnings = limitNotes(spec.limits, "local");
    this.rootOwner = isRoot ? { uid: 0, gid: 0 } : undefined;
    this.root = Folder.open(`/proc/${init.pid}/root${SANDBOX_ROOT}`, isRoot ? null : uid);
    setMaxListeners(0, this.closing.signal);
    if (network.holder)
      network.broken.addEventListener("abort", () => this.closing.abort(network.broken.reason));
  }

  static async start(runtime: Runtime, spec: SandboxSpec, options: StartOptions = {}): Promise<LocalSandbox> {
    const { store, networks } = runtime;
    spec.signal.throwIfAborted();
    const recipe = await readRecipe(store, spec.image.id);
    const outer = await ensureOuterRoot(store, spec);
    const name = store.makeRunFolder(spec.runId, "sandbox");
    let undo = (): Promise<void> | void => undefined;
    try {
      const network = await networks.take(spec);
      undo = network.release;
      const { durable = false } = options;
      const layout = { folder: store.path(name), outer, recipe, mounts: spec.mounts, network, durable };
      writeLayout(store, layout);
      const init = await startInit(store, layout);
      undo = () => init.stop().then(network.release);
      const sandbox = new LocalSandbox(runtime, name, spec, recipe, init, network, options);
      undo = () => sandbox.stop();
      await sandbox.whileOpen("sandbox-start", "prepare the sandbox", spec.signal, () => sandbox.prepare());
      spec.signal.throwIfAborted();
      return sandbox;
    } catch (error) {
      await undo();
      await store.remove(name);
      throw error;
    }
  }

  get isAlive(): boolean {
    return !this.stopped && !this.network.broken.aborted && this.init.isAlive();
  }

  /** No command has run yet, so a path that was resolved stays so until `mount` uses it. */
  private async prepare(): Promise<void> {
    const make = { mode: 0o755, owner: this.rootOwner };
    for (const path of this.spec.folders) {
      await locate(this.root, `${path}/.`, { make }).folder.use((folder) => {
        folder.setAttributes({ mode: 0o777 | ((folder.stat(".")?.mode ?? 0) & 0o1000) });
      });
    }
    const { host, pid } = this.init;
    const mounts = [...this.spec.mounts.entries()].sort(([, a], [, b]) => a.target.length - b.target.length);
    for (const [index, { target }] of mounts) {
      const paths = [`/staged/${index}`, SANDBOX_ROOT + ensureFolder(this.root, target, make)];
      const move = [host.programs.mount, "--no-mtab", "--no-canonicalize", "--move", ...paths];
      await runInNamespaces(host, pid, ["--mount", "--pid", ...move]);
    }
    ensureFolder(this.root, this.workdir, make);
    if (this.spec.intercept && this.spec.network.mode === "no-network")
      await (await import("../network/intercept.js")).intercept(host, pid);
  }

  /** Keeps the sandbox open until `work` ends, and gives any error an owner. */
  private async whileOpen<T>(
    kind: string,
    action: string,
    signal: AbortSignal | undefined,
    work: () => Promise<T>,
  ): Promise<T> {
    signal?.throwIfAborted();
    this.network.broken.throwIfAborted();
    if (!this.isAlive) throw sandboxGone("it has ended");
    const result = work();
    this.pending.add(result);
    try {
      return await result;
    } catch (error) {
      signal?.throwIfAborted();
      if (isBenchgateError(error) || codeOf(error) === "ENOSPC") throw error;
      throw infrastructureError(kind, `Cannot ${action}: ${messageOf(error)}`, error);
    } finally {
      this.pending.delete(result);
    }
  }

  exec(request: ExecRequest): Promise<ExecResult> {
    return this.whileOpen("sandbox-exec", "run a command in the sandbox", request.signal, async () => {
      if (request.command.length === 0) throw new Error("the command is empty");
      const user = resolveUser(this.init.host, this.root, request.user ?? this.recipe.user);
      const wanted = posix.resolve(this.workdir, request.cwd ?? ".");
      const cwd = readAt(this.root, `${wanted}/.`, ({ path }) => path);
      if (!cwd) return notStarted(request, `Cannot start in ${wanted}: it is not a folder.`);
      const defaults = { PATH: DEFAULT_PATH, HOME: user.home, HOSTNAME: hostname() };
      const env = { ...defaults, ...this.recipe.env, ...this.spec.env, ...request.env };
      try {
        const command = { argv: request.command, cwd, env, user };
        const pipes = await this.runtime.pipes.take();
        const result = await execute(this.init, pipes, command, request, this.closing.signal);
        this.network.checkNotNeeded(this.init.pid);
        return result;
      } catch (error) {
        if (codeOf(error) === "E2BIG") return notStarted(request, "The arguments or variables are too long.");
        throw error;
      }
    });
  }

  /** As `exec`, but nothing outlives the command, as after a build's step. */
  async execAlone(request: ExecRequest): Promise<ExecResult> {
    const result = await this.exec(request);
    await killAll(this.init);
    return result;
  }

  upload(items: readonly Upload[], signal?: AbortSignal): Promise<void> {
    const action = `upload to ${items.map((item) => item.target).join(", ")}`;
    return this.whileOpen("upload-failed", action, signal, () =>
      upload(this.root, items, this.rootOwner, signal),
    );
  }

  download(request: DownloadRequest): Promise<DownloadResult> {
    const action = `download ${request.source}`;
    return this.whileOpen("download-failed", action, request.signal, () => download(this.root, request));
  }

  snapshot(): Promise<Image> {
    return this.whileOpen("snapshot-failed", "snapshot the sandbox", undefined, async () => {
      const id = await takeSnapshot(this.runtime.store, this.spec.runId, `${this.name}/upper`, this.recipe);
      return { id, warnings: this.spec.image.warnings };
    });
  }

  private stop(): Promise<void> {
    return (this.stopped ??= (async () => {
      this.closing.abort(sandboxGone("it has ended"));
      await Promise.allSettled(this.pending);
      this.root.close();
      await this.init.stop();
      this.network.release();
    })());
  }

  /** Ends the sandbox and moves its writes to `layer`, a path that is free or an empty folder. */
  async finishAs(layer: string): Promise<void> {
    await this.stop();
    await rename(this.runtime.store.path(`${this.name}/upper`), layer);
  }

  dispose(): Promise<void> {
    return (this.disposed ??= (async () => {
      await this.stop();
      await this.runtime.store.remove(this.name);
      await this.options.onDisposed?.();
    })());
  }
}
