import { codeOf, forbiddenKind, ownAddresses } from "@benchgate/task";
import ipaddr from "ipaddr.js";
import { LINK } from "./addresses.js";
import {
  type Flow,
  type FlowContext,
  type Packet,
  type Unreachable,
  parsePacket,
  TCP,
  UDP,
  unreachable,
} from "./packets.js";
import { ACK, parseSegment, resetFor, RST, SYN, TcpFlow } from "./tcp.js";
import { UdpFlow } from "./udp.js";

/** Each costs this process a descriptor. A further connection waits, and a further UDP flow ends the idlest. */
const MAX_FLOWS = { [TCP]: 1024, [UDP]: 256 };

/** The host lacks something, which says nothing about the destination. */
const HOST_TROUBLE = ["EMFILE", "ENFILE", "ENOMEM"];
const REASONS: Readonly<Record<string, Unreachable>> = { ENETUNREACH: "network", ECONNREFUSED: "port" };

const DNS_PORT = 53;

export interface RoutingPolicy {
  /** The host's name servers, by the address of the link that stands for each. */
  servers: ReadonlyMap<string, string>;
  /** What the guard lets through although it is private. Null where there is no guard. */
  privateRanges: readonly string[] | null;
}

/** Turns one sandbox's packets into sockets of this process. Nothing else leaves the sandbox. */
export class Router {
  private readonly flows = { [TCP]: new Map<string, Flow>(), [UDP]: new Map<string, Flow>() };

  constructor(
    private readonly policy: RoutingPolicy,
    private readonly send: (packet: Buffer) => void,
    /** Takes a failure of our own. */
    private readonly fail: (error: unknown) => void,
  ) {}

  receive(bytes: Buffer): void {
    const packet = parsePacket(bytes);
    if (!packet) return;
    const { protocol, source, destination, body } = packet;
    if (protocol !== TCP && protocol !== UDP) {
      this.send(unreachable(packet, "prohibited"));
      return;
    }
    if ((protocol === TCP && body.length < 20) || body.readUInt16BE(2) === 0) return;
    const key = Buffer.concat([source, destination, body.subarray(0, 4)]).toString("latin1");
    const flows = this.flows[protocol];
    const flow = flows.get(key);
    if (flow) {
      flows.delete(key);
      flows.set(key, flow);
      flow.receive(packet);
    } else if (protocol === UDP) {
      if (flows.size >= MAX_FLOWS[UDP]) flows.values().next().value?.close();
      this.open(UdpFlow, flows, key, packet);
    } else {
      const flags = parseSegment(packet).flags & (SYN | ACK | RST);
      if (flags === SYN && flows.size < MAX_FLOWS[TCP]) this.open(TcpFlow, flows, key, packet);
      else if (flags & ACK && !(flags & RST)) this.send(resetFor(packet));
    }
  }

  close(): void {
    for (const flows of Object.values(this.flows)) for (const flow of flows.values()) flow.close();
  }

  /** The address to which the host connects in the sandbox's place, or null if it must not. */
  private async destinationOf(address: string, port: number): Promise<string | null> {
    const { servers, privateRanges } = this.policy;
    const server = servers.get(address);
    if (server) return port === DNS_PORT ? server : null;
    const real = address === LINK.host ? "127.0.0.1" : address;
    return privateRanges && forbiddenKind(real, await ownAddresses(), privateRanges) ? null : real;
  }

  private open(
    Kind: new (context: FlowContext) => Flow,
    flows: Map<string, Flow>,
    key: string,
    first: Packet,
  ): void {
    const isOpen = (): boolean => flows.get(key) === flow;
    const flow: Flow = new Kind({
      first,
      send: this.send,
      onError: (error) => {
        const code = codeOf(error) ?? "";
        if (HOST_TROUBLE.includes(code)) this.fail(error);
        else this.send(unreachable(first, REASONS[code] ?? "host"));
      },
      onClose: () => isOpen() && flows.delete(key),
    });
    flows.set(key, flow);
    const port = first.body.readUInt16BE(2);
    this.destinationOf(ipaddr.fromByteArray([...first.destination]).toString(), port)
      .then((address) => {
        if (!isOpen()) return;
        if (address) {
          flow.connect(address, port);
          return;
        }
        this.send(unreachable(first, "prohibited"));
        flow.close();
      })
      .catch(this.fail);
  }
}
