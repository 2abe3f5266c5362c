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
import { type Note, taskError } from "@benchgate/task";
import { anySignal, limitNotes, memoized, newSandboxToken } from "../../shared/index.js";
import { removeSandbox } from "../api/sandboxes.js";
import { takeSnapshot } from "../api/snapshots.js";
import { Command } from "./exec.js";
import { MountCopies } from "./mounts.js";
import { SET_UP } from "./scripts.js";
import type { Toolbox } from "./toolbox.js";
import { download, upload } from "./transfer.js";

export class DaytonaSandbox implements Sandbox {
  readonly id: string;
  readonly warnings: readonly Note[];
  workdir = "/";
  private readonly token = newSandboxToken();
  private readonly mounts: MountCopies;
  private readonly heartbeat: NodeJS.Timeout;
  private readonly remove = memoized(() =>
    removeSandbox(this.toolbox.api, this.toolbox.remote).then(this.onRemoved),
  );

  constructor(
    private readonly toolbox: Toolbox,
    readonly spec: SandboxSpec,
    private readonly onRemoved: () => void,
  ) {
    const { api, remote } = toolbox;
    this.id = remote.id;
    this.mounts = new MountCopies(toolbox, spec.mounts);
    const { cpus, memoryMb, storageMb } = spec.limits;
    const unenforced = {
      cpus: cpus === remote.cpu ? null : cpus,
      memoryMb: memoryMb === remote.memory * 1024 ? null : memoryMb,
      storageMb: storageMb === remote.disk * 1024 ? null : storageMb,
    };
    this.warnings = limitNotes(unenforced, "daytona");
    // Daytona counts requests as activity, and not running processes. A missed beat is made up by the next.
    const beat = (): void => void remote.refreshActivity().catch(() => undefined);
    this.heartbeat = setInterval(beat, api.timeouts.heartbeatMs).unref();
  }

  async setUp(): Promise<void> {
    const { workdir, mounts, folders, signal } = this.spec;
    const task = "set up";
    const targets = mounts.map(({ target }) => target);
    const args = [this.token, workdir ?? "", String(targets.length), ...targets, ...folders];
    const answer = await this.toolbox.run({ task, text: SET_UP, args, signal });
    if (answer.exitCode === 3) {
      const message = `The image has no ${answer.result.trim()}, which the daytona provider needs. Install it in the Dockerfile.`;
      throw taskError("image-unusable", message);
    }
    if (answer.exitCode !== 0) throw await this.toolbox.failure(task, answer);
    this.workdir = workdir ?? answer.result.split("\n").at(-2) ?? "/";
    await this.mounts.update(signal);
  }

  async exec(request: ExecRequest): Promise<ExecResult> {
    await this.mounts.update(request.signal);
    const env = { ...this.spec.env, ...request.env };
    const cwd = posix.resolve(this.workdir, request.cwd ?? ".");
    // A command that is cut off from the gateway or the proxy must not run on and be scored.
    const signal = anySignal(request.signal, this.mounts.relay?.lost);
    return new Command(this.toolbox, this.token, { ...request, env, cwd, signal }).run();
  }

  upload(items: readonly Upload[], signal?: AbortSignal): Promise<void> {
    return upload(this.toolbox, items, signal);
  }

  download(request: DownloadRequest): Promise<DownloadResult> {
    return download(this.toolbox, request);
  }

  async snapshot(): Promise<Image> {
    // Any script removes what earlier commands printed, which the snapshot should not hold.
    await this.toolbox.output({ task: "take a snapshot", text: ":", args: [] });
    return { id: await takeSnapshot(this.toolbox.api, this.toolbox.remote, this.spec.runId), warnings: [] };
  }

  dispose(): Promise<void> {
    clearInterval(this.heartbeat);
    this.mounts.relay?.close();
    this.toolbox.gone ??= "it was removed";
    return this.remove();
  }
}
