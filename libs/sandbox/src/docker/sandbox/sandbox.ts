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
import { type Note, isBenchgateError } from "@benchgate/task";
import { signalAllCommand } from "../../shared/index.js";
import type { ImageFacts } from "../images/inspect.js";
import { removeContainer } from "../remove.js";
import { MemoryWatch } from "./cgroup.js";
import { type Container, sandboxGone } from "./container.js";
import { Command, type ExecTarget } from "./exec.js";
import { takeSnapshot } from "./snapshot.js";
import { runAsRoot, unlessHelperFails } from "./session.js";
import { download, upload } from "./transfer.js";

export interface Started {
  spec: SandboxSpec;
  image: ImageFacts;
  token: string;
  /** Whom commands run as unless they name a user. Null leaves that to the container. */
  defaultUser: string | null;
  warnings: readonly Note[];
  limitsMemory: boolean;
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
  private removal: Promise<void> | undefined;

  constructor(
    private readonly container: Container,
    private readonly started: Started,
  ) {
    const { spec, image, token, warnings, limitsMemory } = started;
    this.id = container.id;
    this.workdir = spec.workdir ?? image.workdir;
    this.warnings = warnings;
    this.unmade = spec.folders.map((target) => ({ kind: "folder", target, mode: 0o777 }));
    const memory = limitsMemory ? new MemoryWatch(container) : null;
    this.target = {
      container,
      token,
      imageUser: image.user,
      memory,
      abandon: (error) => this.abandon(error),
    };
  }

  async exec(request: ExecRequest): Promise<ExecResult> {
    await this.makeFolders(request.signal);
    const env = { ...this.started.spec.env, ...request.env };
    const cwd = posix.resolve(this.workdir, request.cwd ?? ".");
    const user = request.user ?? this.started.defaultUser;
    return this.use(request.signal, () => new Command(this.target, { ...request, env, cwd, user }).run());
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
    return (this.removal ??= removeContainer(this.container.engine, this.id).catch((error: unknown) => {
      this.removal = undefined;
      throw error;
    }));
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

  /** If the removal fails, or would only wait for a silent engine, the owner's `dispose` tries again. */
  private async abandon(error: unknown): Promise<void> {
    this.gone ??= "it was given up, because a command in it may still be running";
    if (isBenchgateError(error) && error.kind === "engine-unreachable") return;
    await this.dispose().catch(() => undefined);
  }
}
