import { addressBytes } from "../../netlink/netlink.js";
import { LINK } from "./addresses.js";

export const TCP = 6;
export const UDP = 17;
const ICMP = 1;
const ICMP6 = 58;
const HOPS = 64;

/** What the link's MTU leaves for a datagram. */
export const MAX_DATAGRAM = 65520 - 48;

/** A packet that the sandbox sent. Addresses have 4 or 16 bytes. */
export interface Packet {
  protocol: number;
  source: Buffer;
  destination: Buffer;
  /** What follows the IP header. */
  body: Buffer;
  whole: Buffer;
}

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

/** Null for what cannot be carried: fragments, multicast, broadcast and malformed packets. Checksums are not read. */
export function parsePacket(whole: Buffer): Packet | null {
  const packet = whole.length < 28 ? null : whole.readUInt8(0) >> 4 === 4 ? parse4(whole) : parse6(whole);
  return packet && packet.body.length >= 8 ? packet : null;
}

function parse4(whole: Buffer): Packet | null {
  const isFragment = (whole.readUInt16BE(6) & 0x3fff) !== 0;
  if (isFragment || whole.readUInt8(16) >= 224) return null;
  return {
    protocol: whole.readUInt8(9),
    source: whole.subarray(12, 16),
    destination: whole.subarray(16, 20),
    body: whole.subarray((whole.readUInt8(0) & 15) * 4, whole.readUInt16BE(2)),
    whole,
  };
}

function parse6(whole: Buffer): Packet | null {
  if (whole.readUInt8(0) >> 4 !== 6 || whole.readUInt8(24) === 0xff) return null;
  return {
    protocol: whole.readUInt8(6),
    source: whole.subarray(8, 24),
    destination: whole.subarray(24, 40),
    body: whole.subarray(40, 40 + whole.readUInt16BE(4)),
    whole,
  };
}

/** The Internet checksum of bytes, and of `start`, a sum of other 16-bit words. */
function checksum(bytes: Buffer, start = 0): number {
  let sum = start;
  for (let index = 0; index < bytes.length; index += 2)
    sum += ((bytes[index] ?? 0) << 8) | (bytes[index + 1] ?? 0);
  // Never 0, which in UDP says that there is none.
  return 0xffff - (sum % 0xffff);
}

const CHECKSUM_AT: Readonly<Record<number, number>> = { [TCP]: 16, [UDP]: 6 };

function build(protocol: number, source: Buffer, destination: Buffer, parts: readonly Buffer[]): Buffer {
  const isIpv4 = source.length === 4;
  const packet = Buffer.concat([Buffer.alloc(isIpv4 ? 12 : 8), source, destination, ...parts]);
  const body = packet.subarray(isIpv4 ? 20 : 40);
  if (isIpv4) {
    // Version and header length, total length, "do not fragment", time to live and protocol.
    packet.writeUInt32BE(0x45000000 + packet.length, 0);
    packet.writeUInt16BE(0x4000, 6);
    packet.set([HOPS, protocol], 8);
    packet.writeUInt16BE(checksum(packet.subarray(0, 20)), 10);
  } else {
    packet.writeUInt8(0x60, 0);
    packet.writeUInt16BE(body.length, 4);
    packet.set([protocol, HOPS], 6);
  }
  const withAddresses = packet.subarray(isIpv4 ? 12 : 8);
  const sum = protocol === ICMP ? checksum(body) : checksum(withAddresses, protocol + body.length);
  body.writeUInt16BE(sum, CHECKSUM_AT[protocol] ?? 2);
  return packet;
}

/** An answer to a TCP or UDP packet, from where that was going. The ports and the checksum of `header` are filled in. */
export function replyTo(
  { protocol, source, destination, body }: Packet,
  header: Buffer,
  data: Buffer,
): Buffer {
  header.writeUInt16BE(body.readUInt16BE(2), 0);
  header.writeUInt16BE(body.readUInt16BE(0), 2);
  return build(protocol, destination, source, [header, data]);
}

/** The codes of "destination unreachable", in ICMP and in ICMPv6. */
const UNREACHABLE = { network: [0, 0], host: [1, 3], port: [3, 4], prohibited: [13, 1] } as const;
export type Unreachable = keyof typeof UNREACHABLE;

/** What a router says of a packet that it cannot deliver. */
export function unreachable({ source, whole }: Packet, why: Unreachable): Buffer {
  const [code, code6] = UNREACHABLE[why];
  const [protocol, router, header] =
    source.length === 4 ? [ICMP, LINK.host, [3, code]] : [ICMP6, LINK.host6, [1, code6]];
  const parts = [Buffer.from(header), Buffer.alloc(6), whole.subarray(0, 128)];
  return build(protocol, addressBytes(router), source, parts);
}
