import { type Packet, replyTo } from "./packets.js";

export const FIN = 1;
export const SYN = 2;
export const RST = 4;
export const PSH = 8;
export const ACK = 16;

const OPTION = { end: 0, padding: 1, maxSegment: 2, windowScale: 3 };
const NOTHING = Buffer.alloc(0);

/** A TCP packet, less its ports. */
export interface Segment {
  sequence: number;
  acknowledged: number;
  flags: number;
  window: number;
  options?: Buffer;
  data?: Buffer;
}

/** The packet's body has at least 20 bytes. */
export function parseSegment({ body }: Packet): Required<Segment> {
  const dataAt = (body.readUInt8(12) >> 4) * 4;
  return {
    sequence: body.readUInt32BE(4),
    acknowledged: body.readUInt32BE(8),
    flags: body.readUInt8(13),
    window: body.readUInt16BE(14),
    options: body.subarray(20, dataAt),
    data: body.subarray(dataAt),
  };
}

/** Sequence numbers may be given past 32 bits. */
export function segmentFor(
  packet: Packet,
  { options = NOTHING, data = NOTHING, ...fields }: Segment,
): Buffer {
  const header = Buffer.concat([Buffer.alloc(20), options]);
  header.writeUInt32BE(fields.sequence >>> 0, 4);
  header.writeUInt32BE(fields.acknowledged >>> 0, 8);
  header.set([(header.length / 4) << 4, fields.flags], 12);
  header.writeUInt16BE(fields.window, 14);
  return replyTo(packet, header, data);
}

/** What a closed port answers. */
export function resetFor(packet: Packet): Buffer {
  const { sequence, acknowledged, flags } = parseSegment(packet);
  return flags & ACK
    ? segmentFor(packet, { sequence: acknowledged, acknowledged: 0, flags: RST, window: 0 })
    : segmentFor(packet, { sequence: 0, acknowledged: sequence + 1, flags: RST | ACK, window: 0 });
}

/** The shift that a SYN asks for, if any. */
export function windowScaleIn(options: Buffer): number | undefined {
  for (let at = 0; at < options.length && options[at] !== OPTION.end;) {
    if (options[at] === OPTION.windowScale) return Math.min(options[at + 2] ?? 0, 14);
    at += options[at] === OPTION.padding ? 1 : Math.max(2, options[at + 1] ?? 0);
  }
  return undefined;
}

/** For a SYN's answer. Our own window is never scaled, but the peer's is only if both name a scale. */
export function openingOptions(maxSegment: number, peerScales: boolean): Buffer {
  const scale = peerScales ? [OPTION.padding, OPTION.windowScale, 3, 0] : [];
  return Buffer.from([OPTION.maxSegment, 4, maxSegment >> 8, maxSegment & 255, ...scale]);
}
