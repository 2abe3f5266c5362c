import { once } from "node:events";
import { type ServerResponse, createServer } from "node:http";
import { type Socket, isIP } from "node:net";
import type { Duplex } from "node:stream";
import type { NetworkPhase, NetworkRequest } from "@benchgate/registry";
import {
  type NetworkPolicy,
  type Note,
  codeOf,
  forbiddenKind,
  messageOf,
  ownAddresses,
  resolvePrivateHosts,
} from "@benchgate/task";
import { ProxyLog } from "./log.js";
import { internet } from "./outside.js";
import { type Target, allows, allowsAnAddress, parseTarget } from "./policy.js";
import { type Answer, type Upstream, answer, forward, tunnel } from "./relay.js";
import { StandIns } from "./stand-ins.js";

const TIMEOUT_MS = 30_000;
const MAX_UPSTREAMS = 512;
/** The host lacks something, which says nothing about the target. */
const HOST_TROUBLE = ["EMFILE", "ENFILE", "ENOMEM"];
const NOT_A_PROXY_REQUEST: Answer = { status: 400, reason: "send CONNECT host:port, or a whole http:// URL" };

const refusalBy = ({ mode }: NetworkPolicy): string =>
  mode === "allowlist" ? "it is not in allowed_hosts" : "this phase has no network";
const notPublic = (kind: string): string => `its address is not public (${kind})`;

/** Where a target lies for the sandbox that asks for it. */
export type TargetLocation =
  /** On its loopback or at a side service, where it needs no proxy and no policy holds. */
  | { is: "connected"; socket: Socket }
  | { is: "closed" }
  /** The addresses are those that its `/etc/hosts` gives, if any. */
  | { is: "outside"; addresses: readonly string[] };

/** The answer to a sandbox's DNS query. A name that is refused is `absent`. */
type Lookup = { is: "found"; address: string } | { is: "absent" | "failed" };

/** How the proxy reaches back into a sandbox. `NO_PROXY` cannot list names that are added after the start. */
export interface Locator {
  locate(target: Target, ended: AbortSignal): Promise<TargetLocation>;
}

/** A request, from its arrival until its last byte. */
interface OpenRequest {
  target: Target;
  /** The names or addresses that a policy must allow for it to last. None if it stays inside the sandbox. */
  judged: readonly string[];
  client: Duplex;
  /** Aborts when the client no longer waits for anything. */
  ended: AbortSignal;
}

/** One trial's HTTP proxy. It listens nowhere: connections are handed to `accept`. */
export class EgressProxy {
  /** Why a request failed through no fault of its target's, if one did. */
  failure: unknown;
  private readonly origins = new WeakMap<Duplex, Locator>();
  private readonly server = createServer({ keepAliveTimeout: 0 });
  private readonly openRequests = new Set<OpenRequest>();
  private readonly standIns = new StandIns();
  private readonly log: ProxyLog;
  private phase: NetworkPhase = "baseline";

  constructor(
    private readonly request: Pick<NetworkRequest, "policies" | "log" | "privateHosts">,
    private readonly outside = internet,
  ) {
    this.log = new ProxyLog(request.log);
    this.server.on("connect", (incoming, client, head) => {
      this.serve(parseTarget(incoming.url ?? ""), client, null, ({ socket }) => tunnel(client, head, socket));
    });
    this.server.on("request", (incoming, reply) => {
      const url = URL.parse(incoming.url ?? "");
      if (url?.protocol === "http:") {
        const target = parseTarget(`${url.hostname}:${url.port || "80"}`);
        this.serve(target, incoming.socket, reply, (upstream) => forward(incoming, reply, url, upstream));
      } else answer(reply, NOT_A_PROXY_REQUEST);
    });
  }

  readonly accept = (connection: Duplex, from?: Locator): void => {
    if (from) this.origins.set(connection, from);
    // Each pipelined request listens for the connection's end, and apt sends ten at once.
    this.server.emit("connection", connection.setMaxListeners(0));
  };

  enter(phase: NetworkPhase): void {
    this.phase = phase;
    for (const { judged, client } of this.openRequests) {
      if (!judged.every((host) => allows(this.request.policies[phase], host))) client.destroy();
    }
  }

  /** Whether the present phase allows any host by its address. */
  get takesAddresses(): boolean {
    return allowsAnAddress(this.request.policies[this.phase]);
  }

  /** Gives a stand-in for a name that could be connected to now. Each connection to it is judged anew. */
  async lookUp(name: string): Promise<Lookup> {
    const { phase } = this;
    const policy = this.request.policies[phase];
    const host = parseTarget(`${name}:1`)?.host;
    if (!host || isIP(host)) return { is: "absent" };
    const refuse = (reason: string): Lookup => {
      this.log.add(phase, "refused", { host, port: 0 }, reason);
      return { is: "absent" };
    };
    if (!allows(policy, host)) return refuse(refusalBy(policy));
    try {
      const kind = await this.forbiddenAmong(await this.outside.resolve(host));
      if (kind) return refuse(notPublic(kind));
      const address = this.standIns.addressOf(host);
      return address ? { is: "found", address } : refuse("too many names were looked up");
    } catch (error) {
      const why = this.causeOf(error);
      const isAbsent = why === "ENOTFOUND";
      // On an open network, that a name does not exist is an answer like any other.
      if (!isAbsent || policy.mode !== "public") this.log.add(phase, "failed", { host, port: 0 }, why);
      return { is: isAbsent ? "absent" : "failed" };
    }
  }

  unreachable(phase: NetworkPhase): string[] {
    return this.log.targets(phase, "failed");
  }

  close(): Promise<Note[]> {
    for (const { client } of this.openRequests) client.destroy();
    return this.log.close();
  }

  private serve(
    target: Target | null,
    client: Duplex,
    reply: ServerResponse | null,
    relay: (upstream: Upstream) => void,
  ): void {
    if (!target) {
      answer(reply ?? client, NOT_A_PROXY_REQUEST);
      return;
    }
    const ending = new AbortController();
    const host = this.standIns.nameOf(target.host) ?? target.host;
    const open = { target: { host, port: target.port }, judged: [], client, ended: ending.signal };
    const end = (): void => {
      client.off("close", end);
      ending.abort();
    };
    client.on("close", end);
    reply?.on("close", end);

    this.openRequests.add(open);
    void this.reach(open)
      .then(async (reached) => {
        // An answer of the proxy's would pass for one of the sandbox's own server.
        if (!reached) return void client.destroy();
        if ("status" in reached) {
          answer(reply ?? client, reached);
          return;
        }
        relay(reached);
        if (!open.ended.aborted) await once(open.ended, "abort");
        // A tunnel that ended in both directions may still have bytes to send.
        const { socket } = reached;
        if (client.readableEnded && client.writableFinished)
          socket.setTimeout(TIMEOUT_MS, () => socket.destroy()).destroySoon();
        else socket.destroy();
      })
      .catch(() => client.destroy())
      .finally(() => this.openRequests.delete(open));
  }

  /** Null if the target is a closed port of the sandbox's own. */
  private async reach(open: OpenRequest): Promise<Upstream | Answer | null> {
    const inside = this.openRequests.size > MAX_UPSTREAMS ? undefined : this.origins.get(open.client);
    const found = await inside?.locate(open.target, open.ended);
    if (found?.is === "connected") return { socket: found.socket, isInside: true };
    return found?.is === "closed" ? null : this.reachOutside(open, found?.addresses ?? []);
  }

  /** Resolves once, judges every address, and connects only to those. `listed` are from the sandbox's hosts file. */
  private async reachOutside(open: OpenRequest, listed: readonly string[]): Promise<Upstream | Answer> {
    const { phase } = this;
    const { target, ended } = open;
    const { host, port } = target;
    const refuse = (reason: string): Answer => {
      this.log.add(phase, "refused", target, reason);
      return { status: 403, reason: `${host} is refused, as ${reason}` };
    };
    const policy = this.request.policies[phase];
    // The sandbox must not lead an allowed name to an address of its choice.
    const usesListed = listed.length > 0 && listed.every((address) => allows(policy, address));
    open.judged = usesListed ? listed : [host];
    if (!usesListed && !allows(policy, host)) return refuse(refusalBy(policy));
    if (this.openRequests.size > MAX_UPSTREAMS) return refuse(`${MAX_UPSTREAMS} requests are open`);
    try {
      const addresses = usesListed ? listed : isIP(host) ? [host] : await this.outside.resolve(host);
      const kind = await this.forbiddenAmong(addresses);
      if (kind) return refuse(notPublic(kind));
      const socket = await this.connect(addresses, port, ended);
      this.log.add(phase, "allowed", target);
      return { socket, isInside: false };
    } catch (error) {
      const why = this.causeOf(error);
      if (!ended.aborted) this.log.add(phase, "failed", target, why);
      return { status: 502, reason: `${host} cannot be reached (${why})` };
    }
  }

  /** Also keeps the error as `failure`, if it is this machine's. */
  private causeOf(error: unknown): string {
    const why = codeOf(error) ?? messageOf(error);
    if (HOST_TROUBLE.includes(why)) this.failure ??= error;
    return why;
  }

  private async forbiddenAmong(addresses: readonly string[]): Promise<string | undefined> {
    const own = await ownAddresses();
    const kindWith = (allowed: readonly string[]): string | undefined =>
      addresses.map((address) => forbiddenKind(address, own, allowed)).find((kind) => kind !== null);
    return kindWith([]) && kindWith(await resolvePrivateHosts(this.request.privateHosts ?? []));
  }

  private async connect(addresses: readonly string[], port: number, ended: AbortSignal): Promise<Socket> {
    ended.throwIfAborted();
    const upstream = this.outside.connect(addresses, port).on("error", () => undefined);
    const timer = setTimeout(() => upstream.destroy(new Error("no answer in time")), TIMEOUT_MS);
    try {
      await once(upstream, "connect", { signal: ended });
      return upstream;
    } catch (error) {
      upstream.destroy();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }
}
