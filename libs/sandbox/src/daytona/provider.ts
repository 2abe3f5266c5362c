import type {
  Image,
  ImageRequest,
  Sandbox,
  SandboxCapabilities,
  SandboxProvider,
  SandboxSpec,
  Services,
} from "@benchgate/registry";
import type { Limits } from "@benchgate/task";
import { memoized, orUndo, refuseAllowlist } from "../shared/index.js";
import { type Timeouts, Api, TIMEOUTS } from "./api/api.js";
import { type Origin, createSandbox, removeSandboxesOf } from "./api/sandboxes.js";
import { isSnapshot, removeAbandonedSnapshots, removeSnapshot, removeSnapshotsOf } from "./api/snapshots.js";
import { ImageStore } from "./images/store.js";
import { checkMounts } from "./sandbox/mounts.js";
import { DaytonaSandbox } from "./sandbox/sandbox.js";
import { Toolbox } from "./sandbox/toolbox.js";

/** For a task that sets no such limit. */
export type Fallbacks = { [Key in keyof Limits]?: number | undefined };

export class DaytonaProvider implements SandboxProvider {
  readonly capabilities: SandboxCapabilities;
  private readonly live = new Set<DaytonaSandbox>();
  private readonly connected = memoized(async () => {
    const api = await Api.open(this.services, this.timeouts);
    return { api, images: new ImageStore(api, this.services.home) };
  });
  private sweep: Promise<void> | undefined;

  constructor(
    private readonly services: Services,
    private readonly fallbacks: Fallbacks = {},
    private readonly timeouts: Timeouts = TIMEOUTS,
  ) {
    const api = services.env.DAYTONA_API_URL;
    this.capabilities = {
      networkModes: ["public", "no-network"],
      rootFolders: false,
      namedImages: true,
      ownPorts: true,
      // The hosted service is on none of the user's networks. An installation of their own may be.
      guardsNetwork: !api || /^https:\/\/([\w-]+\.)*daytona\.io(\/|$)/.test(api),
    };
  }

  async probe(): Promise<void> {
    const { api } = await this.connected();
    await api.call("use the daytona provider", () => api.client.list({ limit: 1 }).next());
  }

  async image(request: ImageRequest): Promise<Image> {
    request.signal.throwIfAborted();
    return (await this.connected()).images.get(request);
  }

  async start(spec: SandboxSpec): Promise<Sandbox> {
    const { runId, network, signal } = spec;
    signal.throwIfAborted();
    refuseAllowlist("daytona", network);
    await checkMounts(spec.mounts);
    const { api, images } = await this.connected();
    // The sweep removes other runs' snapshots, so its failure does not fail this run.
    this.sweep ??= removeAbandonedSnapshots(api).catch(() => undefined);

    const origin = await this.originOf(spec, images);
    const offline = network.mode === "no-network";
    const remote = await createSandbox(api, { runId, origin, offline, signal });
    const sandbox: DaytonaSandbox = new DaytonaSandbox(new Toolbox(api, remote), spec, () => {
      this.live.delete(sandbox);
    });
    this.live.add(sandbox);
    await orUndo(sandbox.setUp(), () => sandbox.dispose());
    return sandbox;
  }

  async removeSnapshot({ id }: Image): Promise<void> {
    if (isSnapshot(id)) await removeSnapshot((await this.connected()).api, id);
  }

  async removeRun(runId: string): Promise<void> {
    const { api } = await this.connected();
    // Daytona's list lags, and may lack the newest.
    const known = [...this.live].filter(({ spec }) => spec.runId === runId);
    await Promise.all([...known.map((sandbox) => sandbox.dispose()), this.sweep]);
    await removeSandboxesOf(api, runId).finally(() => removeSnapshotsOf(api, runId));
  }

  /** Daytona takes whole CPUs and GiB, and none for a snapshot, which has those of its sandbox. */
  private async originOf({ image, limits }: SandboxSpec, images: ImageStore): Promise<Origin> {
    if (isSnapshot(image.id)) return { snapshot: image.id };
    const whole = (key: keyof Limits, unit: number): number | undefined => {
      const value = limits[key] ?? this.fallbacks[key];
      return value === undefined ? undefined : Math.ceil(value / unit);
    };
    const resources = {
      cpu: whole("cpus", 1),
      memory: whole("memoryMb", 1024),
      disk: whole("storageMb", 1024),
    };
    return { image: images.toSdk(await images.read(image.id)), resources };
  }
}
