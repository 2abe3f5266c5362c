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
import { limitNotes, memoized, orUndo, plainSpec, RUN_LABEL, unless } from "../../shared/index.js";
import type { Engine } from "../engine/engine.js";
import { isRefusal, Refusal } from "../engine/errors.js";
import { removeContainers, removeResource } from "../engine/remove.js";
import type { Guard } from "../guard/guard.js";
import type { Holder } from "../guard/holder.js";
import type { ImageCache } from "../images/cache.js";
import { Container, UNKNOWN_USER } from "../sandbox/container.js";
import type { LimitSupport } from "../sandbox/limits.js";
import { envList, merged } from "../sandbox/request.js";
import { type CreateContainer, startContainer, startSandbox } from "../sandbox/start.js";
import { GroupNetworks } from "./networks.js";
import { DockerService } from "./service.js";
import { checkGuardable, requestFor, splitNetwork } from "./settings.js";

/** How engines refuse what a Compose file asks of a container. */
const BAD_SETTINGS =
  /executable file|exec format|no command|not a directory|is a directory|unknown capability|invalid (capability|ulimit|security|ip address|add-host)|sysctl|ulimit|rlimit|security.?opt|(stat |device.*)\/dev\/|duplicate mount|minimum memory|memory limit too low|conflicting options|unable to start container process: exec/i;

export class DockerGroup implements SandboxGroup {
  private readonly prefix = `benchgate-${randomBytes(8).toString("hex")}`;
  private readonly networks: GroupNetworks;
  private readonly volumes = new Map<string, string>();
  private readonly containers = new Map<string, Container>();
  /** By member. Only a guarded group has them. */
  private readonly holders = new Map<string, Holder>();

  constructor(
    private readonly engine: Engine,
    private readonly images: ImageCache,
    private readonly limits: LimitSupport,
    private readonly guard: () => Promise<Guard>,
    private readonly spec: GroupSpec,
  ) {
    this.networks = new GroupNetworks(engine, spec, this.prefix);
  }

  async open(): Promise<this> {
    const opening = this.networks.create().then(() => this.createVolumes());
    await orUndo(opening, this.dispose);
    return this;
  }

  async startSandbox(member: MemberSpec): Promise<Sandbox> {
    const facts = await this.images.facts(member.image.id, member.signal);
    const image = { ...facts, user: member.settings.user ?? facts.user };
    const ensureRunning = async (): Promise<void> => {
      for (const holder of this.holders.values()) await holder.ensureRunning();
    };
    const placement = { create: this.creatorFor(member), network: { ensureRunning } };
    const starting = startSandbox(this.engine, this.limits, this.sandboxSpec(member), image, placement);
    const sandbox = await starting.catch(failAsService(member.name));
    if (member.intercept && !this.spec.networks.some(({ online }) => online)) {
      const owner = this.holders.get(member.name)?.container.id;
      await (await this.guard()).intercept(this.spec, sandbox, owner);
    }
    return sandbox;
  }

  async startService(member: ServiceSpec): Promise<SideService> {
    const { entrypoint, command, env } = member;
    const spec = this.sandboxSpec({ ...member, folders: [] });
    // An empty list would leave the image's entrypoint in place.
    const program =
      entrypoint?.length === 0
        ? { Entrypoint: command?.slice(0, 1), Cmd: command?.slice(1) }
        : { Entrypoint: entrypoint?.slice(), Cmd: command?.slice() };
    const make: CreateContainer = (request) =>
      this.creatorFor(member)({ ...request, Env: envList(env), ...program });
    return startContainer(this.engine, this.limits, spec, make, async (container) => {
      const warnings = limitNotes(await this.limits.knownUnenforced(member.limits), "docker");
      return new DockerService(container, member.settings, warnings);
    }).catch(failAsService(member.name));
  }

  async stop(name: string): Promise<void> {
    const container = this.containers.get(name);
    if (!container) return;
    const stopping = this.engine.call("stop a container", ({ abortSignal }) =>
      container.api.stop({ t: 0, abortSignal }),
    );
    await unless(stopping, (error) => error instanceof Refusal && error.status === 304);
  }

  readonly dispose = memoized(async () => {
    const { engine } = this;
    const ids = [...this.containers.values()].map(({ id }) => id);
    await removeContainers(engine, ids);
    await Promise.all([...new Set(this.holders.values())].map((holder) => holder.remove()));
    const volumes = [...this.volumes.values()].map((id) => removeResource(engine, "volume", id));
    await Promise.all([this.networks.remove(), ...volumes]);
  });

  private sandboxSpec(member: MemberSpec): SandboxSpec {
    // `creatorFor` replaces this with the member's own networks.
    return { ...member, runId: this.spec.runId, network: { mode: "no-network" } };
  }

  private creatorFor({ name, volumes, settings }: Omit<MemberSpec, "folders">): CreateContainer {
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
      const container = await Container.create(engine, ...requests);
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
      const holder = shared ?? (await (await this.guard()).hold({ runId, guard, signal }, membership));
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
    const fillerSpec = plainSpec(image.id, { runId, signal, network: false });
    const facts = await this.images.facts(image.id, signal);
    const create: CreateContainer = (request) => Container.create(engine, request, { HostConfig: { Binds } });
    const filler = await startSandbox(engine, this.limits, fillerSpec, facts, { create });
    await filler.upload(copies, signal).finally(() => filler.dispose());
  }
}

function failAsService(name: string): (error: unknown) => never {
  return (error) => {
    if (!isRefusal(error, BAD_SETTINGS) && !isRefusal(error, UNKNOWN_USER)) throw error;
    const message = `The service ${name} cannot start: ${error.said.trim()}. Mend it in the Compose file, or in its image.`;
    throw taskError("service-failed", message, error);
  };
}
