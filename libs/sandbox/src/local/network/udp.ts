import { type Socket, createSocket } from "node:dgram";
import { isIPv6 } from "node:net";
import { type Flow, type FlowContext, type Packet, MAX_DATAGRAM, replyTo } from "./packets.js";

const IDLE_MS = 120_000;
const MAX_WAITING = 256;

export class UdpFlow implements Flow {
  private socket: Socket | null = null;
  /** Null once the socket is connected. */
  private waiting: Packet[] | null;
  private readonly idle = setTimeout(() => this.close(), IDLE_MS).unref();

  constructor(private readonly context: FlowContext) {
    this.waiting = [context.first];
  }

  connect(address: string, port: number): void {
    const { context } = this;
    this.socket = createSocket(isIPv6(address) ? "udp6" : "udp4")
      .on("error", (error) => {
        context.onError(error);
        this.close();
      })
      .on("connect", () => {
        const packets = this.waiting ?? [];
        this.waiting = null;
        for (const packet of packets) this.receive(packet);
      })
      .on("message", (data) => {
        if (data.length > MAX_DATAGRAM) return;
        this.idle.refresh();
        const header = Buffer.alloc(8);
        header.writeUInt16BE(8 + data.length, 4);
        context.send(replyTo(context.first, header, data));
      });
    this.socket.connect(port, address);
  }

  receive(packet: Packet): void {
    this.idle.refresh();
    if (!this.waiting) this.socket?.send(packet.body.subarray(8));
    else if (this.waiting.length < MAX_WAITING) this.waiting.push(packet);
  }

  close(): void {
    clearTimeout(this.idle);
    this.socket?.close();
    this.socket = null;
    this.context.onClose();
  }
}
