import { randomBytes } from "node:crypto";
import type {
  GroupSpec,
  MemberSpec,
  Sandbox,
  SandboxGroup,
  SandboxSpec,
  ServiceSpec,
  SideService,
} from "@benchgate/registry";
import { taskError } from "@benchgate/task";
import type Docker from "dockerode";
import { limitNotes } from "../../shared/index.js";
import type { Engine } from "../engine/engine.js";
import { Refusal } from "../engine/errors.js";
import type { Holder } from "../guard/holder.js";
import type { ImageStore } from "../images/store.js";
import { RUN_LABEL, removeContainer, removeVolume } from "../remove.js";
import { type Container, UNKNOWN_USER } from "../sandbox/container.js";
import type { Limiter } from "../sandbox/limiter.js";
import { containerRequest } from "../sandbox/request.js";
import { type Creator, checkSpec, create, launch, startSandbox } from "../sandbox/start.js";
import { GroupNetworks } from "./networks.js";
import { DockerService } from "./service.js";
import { checkGuardable, merged, requestFor, splitNetwork } from "./settings.js";

/** How engines refuse what a Compose file asks of a container. */
const ASKED_AMISS =
  /executable file|exec format|no command|not a directory|is a directory|unknown capability|invalid (capability|ulimit|security|ip address|add-host)|sysctl|ulimit|rlimit|security.?opt|(stat |device.*)\/dev\/|duplicate mount|minimum memory|memory limit too low|conflicting options|unable to start container process: exec/i;

export class DockerGroup implements SandboxGroup {
  private readonly prefix = `benchgate-${randomBytes(8).toString("hex")}`;
  private readonly networks: GroupNetworks;
  private readonly volumes = new Map<string, string>();
  private readonly containers = new Map<string, Container>();
  /** By member. Only a guarded group has them. */
  private readonly holders = new Map<string, Holder>();
  private removal: Promise<void> | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly images: ImageStore,
    private readonly limiter: Limiter,
    private readonly spec: GroupSpec,
  ) {
    this.networks = new GroupNetworks(engine, spec, this.prefix);
  }

  async open(): Promise<this> {
    try {
      await this.networks.create();
      await this.createVolumes();
      return this;
    } catch (error) {
      await this.dispose().catch(() => undefined);
      throw error;
    }
  }

  async startSandbox(member: MemberSpec): Promise<Sandbox> {
    const facts = await this.images.facts(member.image.id, member.signal);
    const image = { ...facts, user: member.settings.user ?? facts.user };
    const guarded = this.spec.guard && (await import("../guard/held-sandbox.js"));
    const sandbox = await startSandbox(
      this.engine,
      this.limiter,
      this.sandboxSpec(member),
      image,
      this.creator(member),
      guarded &&
        ((container, started) => new guarded.GuardedSandbox(container, started, () => this.holders.values())),
    ).catch((error: unknown) => {
      throw blamed(error, member.name);
    });
    if (member.intercept && !this.spec.networks.some(({ online }) => online)) {
      const owner = this.holders.get(member.name)?.container.id;
      await (await this.images.guard()).intercept(this.spec, sandbox, owner);
    }
    return sandbox;
  }

  async startService(member: ServiceSpec): Promise<SideService> {
    const { engine, limiter } = this;
    const { entrypoint, command, env, limits } = member;
    const spec = this.sandboxSpec({ ...member, folders: [] });
    await checkSpec(engine, spec);
    for (;;) {
      spec.signal.throwIfAborted();
      const sent = limiter.accepted(limits);
      const request = {
        ...containerRequest(spec, sent),
        Env: Object.entries(env).map(([name, value]) => `${name}=${value}`),
        // An empty list would leave the image's entrypoint in place.
        ...(entrypoint?.length === 0
          ? { Entrypoint: command?.slice(0, 1), Cmd: command?.slice(1) }
          : { Entrypoint: entrypoint?.slice(), Cmd: command?.slice() }),
      };
      try {
        const container = await this.creator(member)(request);
        await launch(container);
        return new DockerService(
          container,
          member.settings,
          limitNotes(await limiter.knownUnenforced(limits), "docker"),
        );
      } catch (error) {
        if (!(error instanceof Refusal) || !limiter.learnRefusal(sent, error.said))
          throw blamed(error, member.name);
        await this.remove([member.name]);
      }
    }
  }

  async stop(name: string): Promise<void> {
    const container = this.containers.get(name);
    if (!container) return;
    await this.engine
      .call("stop a container", ({ abortSignal }) => container.api.stop({ t: 0, abortSignal }))
      .catch((error: unknown) => {
        if (!(error instanceof Refusal) || error.status !== 304) throw error;
      });
  }

  dispose(): Promise<void> {
    return (this.removal ??= this.removeAll().catch((error: unknown) => {
      this.removal = undefined;
      throw error;
    }));
  }

  private async removeAll(): Promise<void> {
    await this.remove([...this.containers.keys()]);
    await Promise.all([...new Set(this.holders.values())].map((holder) => holder.remove()));
    await Promise.all([
      this.networks.remove(),
      ...[...this.volumes.values()].map((id) => removeVolume(this.engine, id)),
    ]);
  }

  private async remove(names: readonly string[]): Promise<void> {
    const ids = names.flatMap((name) => this.containers.get(name)?.id ?? []);
    const removals = ids.map((id) => removeContainer(this.engine, id));
    await Promise.allSettled(removals);
    await Promise.all(removals);
  }

  private sandboxSpec(member: MemberSpec): SandboxSpec {
    // The creator replaces this with the member's own networks.
    return { ...member, runId: this.spec.runId, network: { mode: "no-network" } };
  }

  private creator({ name, volumes, settings }: Omit<MemberSpec, "folders">): Creator {
    const { engine, spec } = this;
    const member = spec.members.find((each) => each.name === name);
    if (!member) throw new Error(`The group has no member ${name}.`);
    const { request: networked, later, offline, peers } = this.networks.attachment(member);
    const owner = this.containers.get(member.sharesNetworkOf ?? "");
    const network = owner ? { HostConfig: { NetworkMode: `container:${owner.id}` } } : networked;
    const isOffline = owner ? spec.networks.some(({ online }) => !online) : offline;
    const Binds = volumes.map(
      (volume) => `${this.volumes.get(volume.name) ?? ""}:${volume.target}:${volume.readOnly ? "ro" : "rw"}`,
    );
    const asked = merged(requestFor(settings, isOffline), { HostConfig: { Binds } });
    const connect = async (container: Container): Promise<void> => {
      for (const [id, EndpointConfig] of later) {
        await engine.call("join a network", ({ abortSignal }) => {
          const options = { Container: container.id, EndpointConfig, abortSignal };
          return engine.docker.getNetwork(id).connect(options);
        });
      }
    };
    const make = async (...requests: Docker.ContainerCreateOptions[]): Promise<Container> => {
      const container = await create(engine, merged(...requests));
      this.containers.set(name, container);
      return container;
    };
    return async (request) => {
      const { runId, guard, signal } = spec;
      if (guard) checkGuardable(name, settings);
      const shared = this.holders.get(member.sharesNetworkOf ?? name);
      // An internal network is guarded too, as some engines give the host an address on it.
      if (!guard || (!shared && peers.length === 0)) {
        const container = await make(request, network, asked);
        await connect(container);
        return container;
      }
      const [ofNetwork, rest] = splitNetwork(asked);
      const membership = { request: merged(networked, ofNetwork), peers, connect };
      const holder = shared ?? (await (await this.images.guard()).hold({ runId, guard, signal }, membership));
      this.holders.set(name, holder);
      return make(request, rest, holder.joining);
    };
  }

  /** Copies go in through a sandbox of their own, so no folder of the host is ever mounted for them. */
  private async createVolumes(): Promise<void> {
    const { engine, spec } = this;
    const Labels = { [RUN_LABEL]: spec.runId };
    const copies = [];
    for (const [index, { name, source, mode }] of spec.volumes.entries()) {
      spec.signal.throwIfAborted();
      const Name = `${this.prefix}-${index}`;
      this.volumes.set(name, Name);
      await engine.call("create a volume", ({ abortSignal }) =>
        engine.docker.createVolume({ Name, Labels, abortSignal }),
      );
      if (source !== undefined || mode !== undefined)
        copies.push({ kind: "folder", source, mode, target: `/${Name}` } as const);
    }
    if (copies.length === 0) return;
    const { runId, image, signal } = spec;
    const Binds = copies.map(({ target }) => `${target.slice(1)}:${target}`);
    const limits = { cpus: null, memoryMb: null, storageMb: null };
    const filler = await startSandbox(
      engine,
      this.limiter,
      {
        runId,
        image,
        network: { mode: "no-network" },
        limits,
        env: {},
        workdir: null,
        folders: [],
        mounts: [],
        signal,
      },
      await this.images.facts(image.id, signal),
      (request) => create(engine, merged(request, { HostConfig: { Binds } })),
    );
    try {
      await filler.upload(copies, signal);
    } finally {
      await filler.dispose();
    }
  }
}

function blamed(error: unknown, name: string): unknown {
  if (!(error instanceof Refusal) || !(ASKED_AMISS.test(error.said) || UNKNOWN_USER.test(error.said)))
    return error;
  const message = `The service ${name} cannot start: ${error.said.trim()}. Mend it in the Compose file, or in its image.`;
  return taskError("service-failed", message, error);
}
