import { existsSync, readFileSync } from "node:fs";
import { type SandboxSpec, INTERCEPTION } from "@benchgate/registry";
import { infrastructureError, messageOf, resolvePrivateHosts } from "@benchgate/task";
import type { Host } from "../host/host.js";
import { HOST_NAME, LINK, resolversOf } from "./addresses.js";
import { Link } from "./link.js";
import type { Router, RoutingPolicy } from "./router.js";

const IDLE_MS = 2000;
const FIX = "Install perl and load the kernel's module veth, or use -e docker.";

/** The network of one sandbox. */
export interface SandboxNetwork {
  /** The process whose network namespace the sandbox joins. With null it makes one that has only loopback. */
  readonly holder: number | null;
  readonly resolvConf: string;
  /** Lines to add to `/etc/hosts`. */
  readonly hosts: string;
  /** Aborts with our error when the network stops working. */
  readonly broken: AbortSignal;
  /** Throws if the sandbox of that process was to have a network, could not be given one, and tried to use it. */
  checkNotNeeded(pid: number): void;
  /** Call it once every process of the sandbox has ended. */
  readonly release: () => void;
}

const OFFLINE: SandboxNetwork = {
  holder: null,
  resolvConf: "",
  hosts: "",
  broken: new AbortController().signal,
  checkNotNeeded: () => undefined,
  release: () => undefined,
};

/**
 * Gives each sandbox a network of its own. Making a link is slow beside a short trial, so one that carried no
 * packet serves the next sandbox, and the router is loaded only at the first packet.
 */
export class NetworkSource {
  private readonly idle = new Map<Link, NodeJS.Timeout>();

  constructor(private readonly host: Host) {}

  async take({ network, guard, intercept }: SandboxSpec): Promise<SandboxNetwork> {
    if (network.mode !== "public")
      return intercept ? { ...OFFLINE, resolvConf: `nameserver ${INTERCEPTION.resolver}\n` } : OFFLINE;
    const ofHost = existsSync("/etc/resolv.conf") ? readFileSync("/etc/resolv.conf", "utf8") : "";
    const { text: resolvConf, servers } = resolversOf(ofHost);
    const named = guard?.privateHosts.map((name) => (name === HOST_NAME ? "127.0.0.1" : name));
    const policy = { servers, privateRanges: named ? await resolvePrivateHosts(named) : null };
    const files = { resolvConf, hosts: `${LINK.host} ${HOST_NAME}\n` };
    const link = await this.link().catch(messageOf);
    if (typeof link === "string")
      return { ...OFFLINE, ...files, checkNotNeeded: (pid) => checkNoTraffic(pid, link) };
    const { broken, close } = route(link, policy);
    const release = (): void => {
      close();
      this.keepIfUnused(link);
    };
    return { ...OFFLINE, ...files, holder: link.pid, broken, release };
  }

  async describe(): Promise<{ message: string; limited: boolean }> {
    const link = await this.link().catch(messageOf);
    if (typeof link === "string") {
      const message = `Sandboxes have only their own loopback, so a task that needs more ends with an error: ${link}. ${FIX}`;
      return { message, limited: true };
    }
    this.keepIfUnused(link);
    const families = link.hasIpv6 ? "IPv4 and IPv6" : "IPv4";
    const message = `Each sandbox has its own ports, and TCP and UDP over ${families} through this machine. The network guard holds.`;
    return { message, limited: false };
  }

  private async link(): Promise<Link> {
    for (const [link, timer] of this.idle) {
      clearTimeout(timer);
      this.idle.delete(link);
      if (link.isUnused) return link;
      link.close();
    }
    return Link.open(this.host);
  }

  private keepIfUnused(link: Link): void {
    const close = (): void => {
      this.idle.delete(link);
      link.close();
    };
    if (link.isUnused) this.idle.set(link, setTimeout(close, IDLE_MS).unref());
    else close();
  }
}

function route(link: Link, policy: RoutingPolicy): { broken: AbortSignal; close: () => void } {
  const failure = new AbortController();
  const fail = (error: unknown): void => {
    const message = `The sandbox's network broke: ${messageOf(error)}. Run again.`;
    failure.abort(infrastructureError("network-broken", message, error));
  };
  let router: Promise<Router> | undefined;
  link.listener = {
    onEnd: (why) => fail(new Error(why)),
    onPacket(packet) {
      router ??= import("./router.js").then(
        ({ Router }) => new Router(policy, (reply) => link.send(reply), fail),
      );
      router.then((loaded) => loaded.receive(packet)).catch(fail);
    },
  };
  const close = (): void => {
    link.listener = null;
    router?.then((loaded) => loaded.close()).catch(fail);
  };
  return { broken: failure.signal, close };
}

/** The kernel counts what found no route. Whatever such a command did next says nothing about the task. */
function checkNoTraffic(pid: number, why: string): void {
  const table = (name: string): string =>
    existsSync(`/proc/${pid}/net/${name}`) ? readFileSync(`/proc/${pid}/net/${name}`, "utf8") : "";
  const lines = table("snmp").split("\n", 2);
  const [names = [], counts = []] = lines.map((line) => line.split(" "));
  if (Number(counts[names.indexOf("OutNoRoutes")]) > 0 || /Ip6OutNoRoutes\s+[1-9]/.test(table("snmp6"))) {
    const message = `The task uses the network, and the local provider cannot give it one here: ${why}. ${FIX}`;
    throw infrastructureError("network-unavailable", message);
  }
}
