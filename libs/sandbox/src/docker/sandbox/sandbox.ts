import { posix } from "node:path";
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
import { type Limits, type Note, isBenchgateError } from "@benchgate/task";
import { limitNotes, memoized, sandboxGone, signalAllCommand } from "../../shared/index.js";
import type { ImageFacts } from "../images/inspect.js";
import type { Container } from "./container.js";
import { type ExecTarget, Command } from "./exec.js";
import { MemoryWatch } from "./limits.js";
import { runAsRoot, unlessHelperFails } from "./session.js";
import { takeSnapshot } from "./snapshot.js";
import { download, upload } from "./transfer.js";

/** The guard's hold on a sandbox's network. */
export interface GuardedNetwork {
  /** Rejects if the network has broken. A command then has no result. */
  ensureRunning(): Promise<void>;
  /** For a network that goes with the sandbox. */
  remove?(): Promise<void>;
}

interface Started {
  spec: SandboxSpec;
  image: ImageFacts;
  token: string;
  /** Whom commands run as unless they name a user. Null leaves that to the container. */
  defaultUser: string | null;
  unenforced: Partial<Limits>;
  network: GuardedNetwork | undefined;
}

export class DockerSandbox implements Sandbox {
  readonly id: string;
  readonly workdir: string;
  readonly warnings: readonly Note[];
  private readonly target: ExecTarget;
  /** The spec's folders, until they have gone along with the first upload. */
  private unmade: Upload[];
  /** Why the sandbox can no longer be used. */
  private gone: string | undefined;
  private readonly remove = memoized(async () => {
    await this.container.remove();
    await this.started.network?.remove?.();
  });

  constructor(
    private readonly container: Container,
    private readonly started: Started,
  ) {
    const { spec, image, token, unenforced } = started;
    this.id = container.id;
    this.workdir = spec.workdir ?? image.workdir;
    this.warnings = limitNotes(unenforced, "docker");
    this.unmade = spec.folders.map((target) => ({ kind: "folder", target, mode: 0o777 }));
    const memory = "memoryMb" in unenforced ? null : new MemoryWatch(container);
    this.target = { container, token, imageUser: image.user, memory, abandon: this.abandon.bind(this) };
  }

  async exec(request: ExecRequest): Promise<ExecResult> {
    await this.makeFolders(request.signal);
    const env = { ...this.started.spec.env, ...request.env };
    const cwd = posix.resolve(this.workdir, request.cwd ?? ".");
    const user = request.user ?? this.started.defaultUser;
    const command = new Command(this.target, { ...request, env, cwd, user });
    const result = await this.use(request.signal, () => command.run());
    await this.started.network?.ensureRunning();
    return result;
  }

  async upload(items: readonly Upload[], signal?: AbortSignal): Promise<void> {
    await this.use(signal, () => upload(this.container, [...this.unmade, ...items], signal));
    this.unmade = [];
  }

  async download(request: DownloadRequest): Promise<DownloadResult> {
    await this.makeFolders(request.signal);
    const { container } = this;
    const check = (): Promise<unknown> => container.inspect();
    return this.use(request.signal, () =>
      download(container, request, check, (work) => this.whileStopped(work)),
    );
  }

  async snapshot(): Promise<Image> {
    await this.makeFolders();
    const { image, defaultUser } = this.started;
    return this.use(undefined, () => takeSnapshot(this.container, image.volumes, defaultUser));
  }

  dispose(): Promise<void> {
    this.gone ??= "it was removed";
    return this.remove();
  }

  /** Signals do what an engine's own pause does, and need no cgroups. */
  private async whileStopped<T>(work: () => Promise<T>): Promise<T> {
    const send = (signal: "STOP" | "CONT"): Promise<string | null> =>
      unlessHelperFails(
        runAsRoot(this.container, "pause a sandbox", signalAllCommand(this.started.token, signal)),
      );
    await send("STOP");
    try {
      return await work();
    } finally {
      await send("CONT");
    }
  }

  private async makeFolders(signal?: AbortSignal): Promise<void> {
    if (this.unmade.length > 0) await this.upload([], signal);
  }

  private async use<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
    signal?.throwIfAborted();
    if (this.gone !== undefined) throw sandboxGone(this.gone);
    try {
      return await work();
    } catch (error) {
      throw await this.container.diagnose(error);
    }
  }

  /** Removes the sandbox, unless the engine is unreachable. If it stays, the owner's `dispose` tries again. */
  private async abandon(error: unknown): Promise<void> {
    this.gone ??= "it was given up, because a command in it may still be running";
    if (isBenchgateError(error) && error.kind === "engine-unreachable") return;
    await this.dispose().catch(() => undefined);
  }
}
