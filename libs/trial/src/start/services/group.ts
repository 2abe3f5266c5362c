import type {
  GroupMember,
  GroupSpec,
  Image,
  MemberSpec,
  Sandbox,
  SandboxGroup,
  SandboxProvider,
  SandboxSpec,
  SideService,
  TrialNetwork,
} from "@benchgate/registry";
import type { ComposeService, Variables } from "@benchgate/task";
import type { Composition } from "../../build/composition.js";
import { Storage } from "./storage.js";

const NO_LIMITS = { cpus: null, memoryMb: null, storageMb: null };

/** A Compose file's containers on a provider, under the trial's network policy. */
export class TrialGroup {
  readonly #storage: Storage;
  /** The networks that the file lets lead outside. Whether they do is the policy's to say. */
  readonly #outward: string[];
  #group: SandboxGroup | undefined;

  constructor(
    private readonly composition: Composition,
    /** `main` as it would be without the file's mounts and networks. */
    private readonly main: SandboxSpec,
    private readonly network: TrialNetwork,
  ) {
    this.#storage = new Storage(composition);
    this.#outward = composition.networks.filter(({ internal }) => !internal).map(({ name }) => name);
  }

  async open(provider: SandboxProvider, scratchDir: string): Promise<void> {
    const { composition, main } = this;
    const { runId, image, guard, signal } = main;
    const hub = composition.sides.some((side) => this.#leadsOut(side)) ? this.network.hub : null;
    const members: GroupMember[] = [composition.main, ...composition.sides];
    if (hub) {
      const networks = this.#outward.map((network) => ({ network, names: [hub.name] }));
      members.push({ name: ":hub", networks, sharesNetworkOf: null });
    }
    const isPublic = this.network.spec.network.mode === "public";
    const spec: GroupSpec = {
      runId,
      networks: composition.networks.map(({ name, internal }) => ({ name, online: isPublic && !internal })),
      ...(guard && { guard }),
      volumes: await this.#storage.prepare(scratchDir),
      members: members.map(({ name, networks, sharesNetworkOf }) => ({ name, networks, sharesNetworkOf })),
      image,
      signal,
    };
    this.#group = await provider.openGroup?.(spec);
    if (!hub) return;
    const bare = { limits: NO_LIMITS, env: {}, workdir: null, folders: [], volumes: [], settings: {} };
    await hub.attach(
      await this.#opened.startSandbox({ ...bare, name: ":hub", image, mounts: hub.mounts, signal }),
    );
  }

  startMain(): Promise<Sandbox> {
    const { main, network } = this;
    const service = this.composition.main;
    const own = this.#member(service);
    return this.#opened.startSandbox({
      ...main,
      ...own,
      env: { ...main.env, ...(this.#leadsOut(service) && network.spec.env) },
      ...(this.#leadsOut(service) && network.spec.intercept && { intercept: true }),
      mounts: [...own.mounts, ...main.mounts, ...network.spec.mounts],
    });
  }

  startSide(service: ComposeService, image: Image, signal: AbortSignal): Promise<SideService> {
    const { entrypoint, command, workdir, limits } = service;
    const env = { ...service.env, ...(this.#leadsOut(service) && this.#proxyVariables(service)) };
    return this.#opened.startService({
      ...this.#member(service),
      image,
      entrypoint,
      command,
      env,
      workdir,
      limits,
      signal,
    });
  }

  stopMain(): Promise<void> {
    return this.#opened.stop("main");
  }

  async dispose(): Promise<void> {
    await this.#group?.dispose();
    await this.#storage.remove();
  }

  get #opened(): SandboxGroup {
    if (!this.#group) throw new Error("The group is not open.");
    return this.#group;
  }

  /** A side service's names for itself must not lead to the proxy. */
  #proxyVariables({ settings: { hostname, extraHosts = [] } }: ComposeService): Variables | undefined {
    const env = this.network.hub?.env;
    const ofLoopback = extraHosts.flatMap((entry) => /^([^:]+):(127\.|\[?::1\]?$)/.exec(entry)?.[1] ?? []);
    const direct = [env?.NO_PROXY, hostname ?? [], ofLoopback].flat().join(",");
    return env && { ...env, NO_PROXY: direct, no_proxy: direct };
  }

  #member(service: ComposeService): Pick<MemberSpec, "name" | "settings" | "mounts" | "volumes"> {
    return { name: service.name, settings: service.settings, ...this.#storage.of(service) };
  }

  #leadsOut({ networks, sharesNetworkOf }: ComposeService): boolean {
    const owner = [this.composition.main, ...this.composition.sides].find(
      ({ name }) => name === sharesNetworkOf,
    );
    return owner ? this.#leadsOut(owner) : networks.some(({ network }) => this.#outward.includes(network));
  }
}
