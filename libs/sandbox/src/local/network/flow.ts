import type { Packet } from "./packets.js";

/** The packets between one port of the sandbox and one port outside, and the host's socket that carries them. */
export interface Flow {
  /** Opens the host's socket, once the destination is allowed. */
  connect(address: string, port: number): void;
  /** Takes the packets after the first. */
  receive(packet: Packet): void;
  close(): void;
}

export interface FlowContext {
  /** The packet that began it. */
  first: Packet;
  send(packet: Buffer): void;
  /** Tells the sandbox, as a router would, why the host's socket did not get through. */
  onError(error: unknown): void;
  onClose(): void;
}
