import { randomBytes } from "node:crypto";
import { isIP } from "node:net";
import { type NetworkGuard, type Sandbox, INTERCEPTION } from "@benchgate/registry";
import {
  addressesInRoutes,
  lookUpAddresses,
  addressRules,
  cannotGuard,
  digestOf,
  forbiddenKind,
  HOST_NAMES,
  isBenchgateError,
  ownAddresses,
  resolvePrivateHosts,
  untilAborted,
} from "@benchgate/task";
import type Docker from "dockerode";
import { z } from "zod";
import { interceptionMessages } from "../../netlink/interception.js";
import { PROTOCOL } from "../../netlink/netlink.js";
import { memoized, packUploads, RUN_LABEL } from "../../shared/index.js";
import type { Engine } from "../engine/engine.js";
import { isRefusal } from "../engine/errors.js";
import type { ImageCache } from "../images/cache.js";
import { importImage } from "../images/pull.js";
import { Container } from "../sandbox/container.js";
import { merged } from "../sandbox/request.js";
import { inContainer } from "./attach.js";
import { type Firewall, firewallMessages } from "./firewall.js";
import { Holder } from "./holder.js";
import { type Architecture, guardProgram } from "./program.js";
import { innerMessages, LINK, routerMessages } from "./routed-link.js";
import { type SystemCalls, KernelRefusal } from "./system-calls.js";

type Request = Docker.ContainerCreateOptions;
type Calling<T> = (calls: SystemCalls) => Promise<T>;

export interface GuardRequest {
  runId: string;
  guard: NetworkGuard;
  signal: AbortSignal;
}

/** For a member of a group. */
export interface Membership {
  /** Its networks, host name, hosts, resolvers and network sysctls. */
  request: Request;
  peers: readonly string[];
  /** Gets the holder before it starts. */
  connect: (container: Container) => Promise<void>;
}

/** Addresses and ranges, for `forbiddenKind` and `addressRules`. */
export interface Addresses {
  own: string[];
  allowed: string[];
}

const PROGRAM = "/benchgate-guard";
const RESOLV_CONF = "/etc/resolv.conf";
/** Docker's resolver for groups. It asks the real ones from within the container's namespace. */
const DOCKER_RESOLVER = "127.0.0.11";
const NEEDS_KERNEL = "The engine's kernel needs nftables, and its containers the capability NET_ADMIN.";
/** How an engine says that its containers may not have a capability, or another's network. */
const NOT_GRANTED = /capabilit|not permitted|not allowed|authorization denied/i;

/**
 * A name server on loopback is the task's or the engine's own, and stays first. In an image with systemd, the file
 * may be a link that leads nowhere.
 */
const SET_RESOLVER = String.raw`file=/etc/resolv.conf own=
if [ -e $file ]; then
  while read -r key value _; do
    case "$key $value" in "nameserver 127."*) own="$own $value" ;; esac
  done <$file
else rm -f $file; fi
printf 'nameserver %s\n' $own ${INTERCEPTION.resolver} >$file`;

/** Makes guarded network namespaces on one engine. */
export class Guard {
  /** The engine's own, since a program that is emulated cannot talk to nftables. */
  readonly architecture = memoized(async (): Promise<Architecture> => {
    const { Arch } = await this.engine.call("name its processor", ({ getJson }) =>
      getJson("/version", z.object({ Arch: z.string() })),
    );
    if (Arch === "amd64" || Arch === "arm64") return Arch;
    throw cannotGuard(`the engine's processor is ${Arch}`, "Use an engine on amd64 or arm64.");
  });
  private readonly engineAddresses = memoized(async (runId: string) => {
    const { endpoint } = this.engine;
    const named = "host" in endpoint ? await lookUpAddresses(endpoint.host.replace(/^\[|\]$/g, "")) : [];
    // Docker with remapped users gives the host's network only together with its users.
    const users = this.engine.podman === null && { UsernsMode: "host" };
    return [...named, ...(await this.briefly(runId, { ...readingOn("host"), ...users }, readAddresses))];
  });
  private readonly bridgeResolvers = memoized((runId: string) =>
    this.briefly(runId, readingOn("bridge"), readResolvers),
  );
  private image = memoized(() => this.makeImage());

  constructor(
    private readonly engine: Engine,
    private readonly images: ImageCache,
  ) {}

  /** The host is both this machine and the engine's, which may be another. */
  addresses({ runId, guard, signal }: GuardRequest): Promise<Addresses> {
    return untilAborted(signal, async () => {
      const [allowed, ...own] = await Promise.all([
        resolvePrivateHosts(guard.privateHosts),
        ownAddresses(),
        this.engineAddresses(runId),
      ]);
      const isPublic = (range: string): boolean => forbiddenKind(range.replace(/\/.*/, ""), []) === null;
      return { own: own.flat().filter(isPublic), allowed };
    });
  }

  /** Makes a network namespace that has the rules itself. They hold for containers that have no raw sockets. */
  hold(request: GuardRequest, member?: Membership): Promise<Holder> {
    const Hostname = member?.request.Hostname ?? newHostname();
    const network = member?.request ?? onNetwork("bridge");
    const settings = merged(network, { Hostname }, this.holderSettings(request));
    return this.withContainers(request.runId, async (start) => {
      const addresses = await this.addresses(request);
      const container = await start(settings, member?.connect);
      const holder = new Holder(container, Hostname);
      await this.callIn(container, holder, async (calls) => {
        const asked = member?.request.HostConfig?.Dns ?? [];
        // A resolver that the task names is like any other address.
        const resolvers = (await readResolvers(calls)).filter((address) => !asked.includes(address));
        if (resolvers.includes(DOCKER_RESOLVER))
          resolvers.push(...(await this.bridgeResolvers(request.runId)));
        const peers = member?.peers ?? [];
        await install(calls, request.guard, addresses, { resolvers, peers, routes: false });
      });
      return holder;
    });
  }

  /** Makes a network namespace whose only way out is a second one, which has the rules. They hold for raw sockets too. */
  holdBehindRouter(request: GuardRequest): Promise<Holder> {
    const Hostname = newHostname();
    const settings = this.holderSettings(request);
    return this.withContainers(request.runId, async (start) => {
      const addresses = await this.addresses(request);
      const forwarding = { HostConfig: { Sysctls: { "net.ipv4.ip_forward": "1" } } };
      const router = await start(merged(onNetwork("bridge"), forwarding, settings));
      const HostConfig = { PidMode: `container:${router.id}`, ExtraHosts: [`${Hostname}:${LINK.inner}`] };
      const inner = await start(merged(onNetwork("none"), { Hostname, HostConfig }, settings));
      const holder = new Holder(inner, Hostname, router);
      const ofInner = await this.callIn(inner, holder, async (calls) => {
        await calls.netlink("making a veth pair", PROTOCOL.route, innerMessages());
        return readResolvers(calls);
      });
      await this.callIn(router, holder, async (calls) => {
        const resolvers = [...ofInner, ...(await readResolvers(calls))];
        await install(calls, request.guard, addresses, { resolvers, peers: [], routes: true });
        await calls.netlink("setting up a veth pair", PROTOCOL.route, routerMessages());
      });
      return holder;
    });
  }

  /**
   * Leads the outside connections of a sandbox with no route to its forwarder, from a container of ours
   * that joins its network for a moment. On an engine that cannot, it does nothing.
   */
  async intercept(
    { runId, signal }: Omit<GuardRequest, "guard">,
    sandbox: Sandbox,
    owner = sandbox.id,
  ): Promise<void> {
    try {
      await this.briefly(
        runId,
        { NetworkMode: `container:${owner}`, CapAdd: ["NET_ADMIN"] },
        async (calls) => {
          for (const [protocol, messages] of interceptionMessages())
            await calls.netlink("intercepting connections", protocol, messages);
        },
      );
    } catch (error) {
      if (isRefusal(error, NOT_GRANTED, 403)) return;
      if (isBenchgateError(error) && error.kind === "cannot-guard") return;
      throw error;
    }
    // A read-only sandbox keeps the engine's resolver.
    const command = ["/bin/sh", "-c", SET_RESOLVER];
    await sandbox.exec({ command, user: "0", cwd: "/", timeoutSec: 120, signal });
  }

  /** What a holder needs to set its rules. Podman always lists its host in /etc/hosts, and Docker when asked. */
  private holderSettings({ guard }: GuardRequest): Request {
    const names =
      this.engine.podman === null ? HOST_NAMES.filter((name) => guard.privateHosts.includes(name)) : [];
    return { HostConfig: { CapAdd: ["NET_ADMIN"], ExtraHosts: names.map((name) => `${name}:host-gateway`) } };
  }

  /** Makes system calls from a container of ours, which is removed afterwards. */
  private briefly<T>(runId: string, HostConfig: Docker.HostConfig, work: Calling<T>): Promise<T> {
    return this.withContainers(runId, async (start) => {
      const container = await start({ HostConfig });
      const found = await this.callIn(container, null, work);
      await container.remove();
      return found;
    });
  }

  private async callIn<T>(container: Container, holder: Holder | null, work: Calling<T>): Promise<T> {
    try {
      return await inContainer(container, await this.architecture(), work, holder?.onDetached);
    } catch (error) {
      throw error instanceof KernelRefusal ? cannotGuard(error.message, NEEDS_KERNEL) : error;
    }
  }

  /** Lets `work` start containers of the guard's image, and removes them if it fails. */
  private async withContainers<T>(
    runId: string,
    work: (start: (request: Request, connect?: Membership["connect"]) => Promise<Container>) => Promise<T>,
  ): Promise<T> {
    const started: Container[] = [];
    try {
      return await work(async (request, connect) => {
        const own = {
          Image: await this.image(),
          Entrypoint: [PROGRAM],
          Labels: { [RUN_LABEL]: runId },
          OpenStdin: true,
          StopSignal: "SIGKILL",
          HostConfig: { Init: false, LogConfig: { Type: "none", Config: {} } },
        };
        const container = await Container.create(this.engine, own, request);
        started.unshift(container);
        await connect?.(container);
        await container.start();
        return container;
      });
    } catch (error) {
      // Someone may have removed the image.
      this.image = memoized(() => this.makeImage());
      for (const container of started) await container.remove().catch(() => undefined);
      throw error;
    }
  }

  private async makeImage(): Promise<string> {
    const content = guardProgram(await this.architecture());
    const name = `localhost/benchgate-guard:${digestOf([content.toString("hex")])}`;
    const files = [{ kind: "content", target: PROGRAM, content, mode: 0o755 } as const];
    // Every trial waits for this image, so none may abort it.
    const { signal } = new AbortController();
    await this.images.findOrMake(name, signal, () => importImage(this.engine, name, packUploads(files)));
    return name;
  }
}

/** The network is always named: an engine's default may be the host's, which must never get our rules. */
function onNetwork(NetworkMode: "bridge" | "none"): Request {
  return { HostConfig: { NetworkMode } };
}

/** For a container that reads a network's settings, and has no capability to change them. */
function readingOn(NetworkMode: "host" | "bridge"): Docker.HostConfig {
  return { NetworkMode, CapDrop: ["ALL"] };
}

function newHostname(): string {
  return randomBytes(6).toString("hex");
}

async function install(
  calls: SystemCalls,
  { privateHosts }: NetworkGuard,
  { own, allowed }: Addresses,
  rest: Omit<Firewall, "rules">,
): Promise<void> {
  const hosts = HOST_NAMES.some((name) => privateHosts.includes(name))
    ? await calls.readFile("/etc/hosts")
    : "";
  const ofHost = hosts.split("\n").flatMap((line) => {
    const [address = "", ...names] = line.trim().split(/\s+/);
    return isIP(address) && names.some((name) => HOST_NAMES.includes(name)) ? [address] : [];
  });
  const rules = addressRules(own, [...allowed, ...ofHost]);
  await calls.netlink("adding nftables rules", PROTOCOL.netfilter, firewallMessages({ rules, ...rest }));
}

async function readResolvers(calls: SystemCalls): Promise<string[]> {
  const lines = (await calls.readFile(RESOLV_CONF)).matchAll(/^\s*nameserver\s+([^\s%]+)/gm);
  return [...lines].map(([, address = ""]) => address).filter((address) => isIP(address));
}

async function readAddresses(calls: SystemCalls): Promise<string[]> {
  return addressesInRoutes(
    await calls.readFile("/proc/net/fib_trie"),
    await calls.readFile("/proc/net/if_inet6"),
  );
}
