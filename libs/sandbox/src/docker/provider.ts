import type {
  GroupSpec,
  Image,
  ImageRequest,
  Machine,
  Sandbox,
  SandboxCapabilities,
  SandboxGroup,
  SandboxProvider,
  SandboxSpec,
  Services,
  Stored,
} from "@benchgate/registry";
import { untilAborted } from "../shared/index.js";
import { connect } from "./engine/connect.js";
import { candidatesFor, usualSockets } from "./engine/endpoints.js";
import { type Engine, PATIENCE, type Patience } from "./engine/engine.js";
import { machineOf } from "./engine/machine.js";
import { DockerGroup } from "./group/group.js";
import { ImageStore } from "./images/store.js";
import { UsedImages } from "./images/used.js";
import { removeImage, removeRun } from "./remove.js";
import { Limiter } from "./sandbox/limiter.js";
import { startSandbox } from "./sandbox/start.js";

interface Connected {
  engine: Engine;
  images: ImageStore;
  limiter: Limiter;
}

export class DockerProvider implements SandboxProvider {
  readonly capabilities: SandboxCapabilities = {
    networkModes: ["public", "no-network"],
    rootFolders: false,
    namedImages: true,
    ownPorts: true,
    guardsNetwork: true,
  };
  private known: Machine | undefined;
  private connection: Promise<Connected> | undefined;

  constructor(
    private readonly services: Services,
    private readonly patience: Patience = PATIENCE,
  ) {}

  async probe(): Promise<void> {
    await (this.connection ? (await this.connection).engine.checkPulse() : this.connected());
  }

  async image(request: ImageRequest): Promise<Image> {
    const { images } = await untilAborted(request.signal, () => this.connected());
    return images.get(request);
  }

  async start(spec: SandboxSpec): Promise<Sandbox> {
    const { engine, images, limiter } = await untilAborted(spec.signal, () => this.connected());
    const { runId, guard, signal } = spec;
    const image = await images.facts(spec.image.id, signal);
    if (spec.intercept && spec.network.mode === "no-network") {
      const sandbox = await startSandbox(engine, limiter, spec, image);
      await (await images.guard()).intercept(spec, sandbox).catch(async (error: unknown) => {
        await sandbox.dispose().catch(() => undefined);
        throw error;
      });
      return sandbox;
    }
    if (!guard || spec.network.mode !== "public") return startSandbox(engine, limiter, spec, image);
    const { startHeld } = await import("./guard/held-sandbox.js");
    return startHeld(await (await images.guard()).hold({ runId, guard, signal }), limiter, spec, image);
  }

  async openGroup(spec: GroupSpec): Promise<SandboxGroup> {
    const { engine, images, limiter } = await untilAborted(spec.signal, () => this.connected());
    return new DockerGroup(engine, images, limiter, spec).open();
  }

  async removeSnapshot(snapshot: Image): Promise<void> {
    await removeImage((await this.connected()).engine, snapshot.id);
  }

  async removeRun(runId: string): Promise<void> {
    await removeRun((await this.connected()).engine, runId);
  }

  async machine(): Promise<Machine> {
    return (this.known ??= await machineOf((await this.connected()).engine));
  }

  async stored(): Promise<Stored[]> {
    const { home } = this.services;
    return UsedImages.anyIn(home) ? new UsedImages((await this.connected()).engine, home).stored() : [];
  }

  /** Once found, the engine is kept: another one would not have this one's images and sandboxes. */
  private connected(): Promise<Connected> {
    return (this.connection ??= this.find().catch((error: unknown) => {
      this.connection = undefined;
      throw error;
    }));
  }

  private async find(): Promise<Connected> {
    const { env } = this.services;
    const sockets = usualSockets(env, process.platform, process.getuid?.());
    const engine = await connect(await candidatesFor(env, sockets), this.patience);
    return { engine, images: new ImageStore(engine, this.services), limiter: new Limiter() };
  }
}
