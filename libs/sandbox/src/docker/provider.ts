import { existsSync } from "node:fs";
import type {
  GroupSpec,
  Image,
  ImageRequest,
  Machine,
  Sandbox,
  SandboxGroup,
  SandboxProvider,
  SandboxSpec,
  Services,
  Stored,
} from "@benchgate/registry";
import { untilAborted } from "@benchgate/task";
import { z } from "zod";
import { memoized, orUndo } from "../shared/index.js";
import { connect } from "./engine/connect.js";
import { candidatesFor, usualSockets } from "./engine/endpoints.js";
import { type Timeouts, TIMEOUTS } from "./engine/engine.js";
import { removeImage, removeRun } from "./engine/remove.js";
import { DockerGroup } from "./group/group.js";
import { ImageMaker } from "./image-maker.js";
import { ImageCache } from "./images/cache.js";
import { usedImages, usesFolder } from "./images/used.js";
import { Container } from "./sandbox/container.js";
import { LimitSupport } from "./sandbox/limits.js";
import { type CreateContainer, startSandbox } from "./sandbox/start.js";

const infoSchema = z.object({ NCPU: z.number(), MemTotal: z.number(), DockerRootDir: z.string() });

export class DockerProvider implements SandboxProvider {
  readonly capabilities = {
    networkModes: ["public", "no-network"],
    rootFolders: false,
    namedImages: true,
    ownPorts: true,
    guardsNetwork: true,
  } as const;
  /** Once found, the engine is kept: another one would not have this one's images and sandboxes. */
  private readonly connected = memoized(async () => {
    const { env } = this.services;
    const sockets = usualSockets(env, process.platform, process.getuid?.());
    const engine = await connect(await candidatesFor(env, sockets), this.timeouts);
    const images = new ImageCache(engine, this.services);
    // Loaded on first use, as the user's own tasks need no guard.
    const guard = memoized(async () => new (await import("./guard/guard.js")).Guard(engine, images));
    const maker = new ImageMaker(engine, images, guard, this.services);
    return { engine, images, maker, limits: new LimitSupport(), guard };
  });

  constructor(
    private readonly services: Services,
    private readonly timeouts: Timeouts = TIMEOUTS,
  ) {}

  async probe(): Promise<void> {
    await (await this.connected()).engine.checkAlive();
  }

  async image(request: ImageRequest): Promise<Image> {
    const { maker } = await untilAborted(request.signal, this.connected);
    return maker.get(request);
  }

  async start(spec: SandboxSpec): Promise<Sandbox> {
    const { runId, network, signal } = spec;
    const { engine, images, limits, guard } = await untilAborted(signal, this.connected);
    const image = await images.facts(spec.image.id, signal);
    if (spec.guard && network.mode === "public") {
      const holder = await (await guard()).hold({ runId, guard: spec.guard, signal });
      const create: CreateContainer = (request) => Container.create(engine, request, holder.joining);
      return orUndo(startSandbox(engine, limits, spec, image, { create, network: holder }), () =>
        holder.remove(),
      );
    }
    const sandbox = await startSandbox(engine, limits, spec, image);
    if (spec.intercept && network.mode === "no-network")
      await orUndo((await guard()).intercept(spec, sandbox), () => sandbox.dispose());
    return sandbox;
  }

  async openGroup(spec: GroupSpec): Promise<SandboxGroup> {
    const { engine, images, limits, guard } = await untilAborted(spec.signal, this.connected);
    return new DockerGroup(engine, images, limits, guard, spec).open();
  }

  async removeSnapshot(snapshot: Image): Promise<void> {
    await removeImage((await this.connected()).engine, snapshot.id);
  }

  async removeRun(runId: string): Promise<void> {
    await removeRun((await this.connected()).engine, runId);
  }

  /** The engine's machine, which under Docker Desktop is smaller than the host. */
  readonly machine = memoized(async (): Promise<Machine> => {
    const { engine } = await this.connected();
    const info = await engine.call("describe its machine", ({ getJson }) => getJson("/info", infoSchema));
    const folders = "socketPath" in engine.endpoint ? [info.DockerRootDir] : [];
    return { cpus: info.NCPU, memoryMb: Math.floor(info.MemTotal / 2 ** 20), folders };
  });

  async stored(): Promise<Stored[]> {
    const { home } = this.services;
    return existsSync(usesFolder(home)) ? usedImages((await this.connected()).engine, home) : [];
  }
}
