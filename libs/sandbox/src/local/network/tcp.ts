import { randomInt } from "node:crypto";
import { type Socket, connect } from "node:net";
import { codeOf } from "@benchgate/task";
import { type Flow, type FlowContext, type Packet, replyTo } from "./packets.js";

const FIN = 1;
export const SYN = 2;
export const RST = 4;
const PSH = 8;
export const ACK = 16;

const OPTION = { end: 0, padding: 1, maxSegment: 2, windowScale: 3 };
const NOTHING = Buffer.alloc(0);

/** A TCP packet, less its ports. */
interface Segment {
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
function segmentFor(packet: Packet, { options = NOTHING, data = NOTHING, ...fields }: Segment): Buffer {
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
function windowScaleIn(options: Buffer): number | undefined {
  for (let at = 0; at < options.length && options[at] !== OPTION.end;) {
    if (options[at] === OPTION.windowScale) return Math.min(options[at + 2] ?? 0, 14);
    at += options[at] === OPTION.padding ? 1 : Math.max(2, options[at + 1] ?? 0);
  }
  return undefined;
}

/** For a SYN's answer. Our own window is never scaled, but the peer's is only if both name a scale. */
function openingOptions(maxSegment: number, peerScales: boolean): Buffer {
  const scale = peerScales ? [OPTION.padding, OPTION.windowScale, 3, 0] : [];
  return Buffer.from([OPTION.maxSegment, 4, maxSegment >> 8, maxSegment & 255, ...scale]);
}

/** Several fit in a window, or the kernel would delay its acknowledgements. */
const MAX_SEGMENT = 16_384;
const MAX_WINDOW = 65_535;
const MAX_EARLY = 8;
/** What is held for each direction before its sender must wait. */
const BUFFER_BYTES = 256 * 1024;
const RETRY_MS = { first: 200, longest: 10_000 };

/**
 * The far end of a TCP connection of the sandbox's. It answers the SYN only once the host's socket has connected, so
 * a closed port looks closed. The link keeps packets in order and loses them only when it is full, so there is no
 * congestion control, and after a loss we send all that follows again.
 */
export class TcpFlow implements Flow {
  private socket: Socket | null = null;
  private state: "connecting" | "answered" | "open" | "closed" = "connecting";
  private readonly peerStart: number;
  private readonly peerScale: number | undefined;

  /** From the sandbox: the next sequence number, the window that we last gave, and whether its FIN has come. */
  private expected: number;
  private ownWindow = MAX_WINDOW;
  private peerEnded = false;
  /** Segments that came after a lost one. Without them, the kernel would wait ever longer to send each again. */
  private early: Required<Segment>[] = [];

  /** To the sandbox: what it has not acknowledged, the sequence number of that, and how much of it is on its way. */
  private unacknowledged: Buffer = Buffer.alloc(0);
  private oldest = randomInt(2 ** 32);
  private sent = 0;
  private peerWindow = 0;
  /** What follows those bytes. A FIN counts as one more. */
  private ending: "fin" | "reset" | "acknowledged" | null = null;

  private timer: NodeJS.Timeout | undefined;
  private retryMs = RETRY_MS.first;

  constructor(private readonly context: FlowContext) {
    const { sequence, options } = parseSegment(context.first);
    this.peerStart = sequence;
    this.expected = sequence + 1;
    this.peerScale = windowScaleIn(options);
  }

  connect(host: string, port: number): void {
    const { context } = this;
    const socket = connect({ host, port, allowHalfOpen: true, noDelay: true });
    this.socket = socket
      .on("connect", () => {
        this.state = "answered";
        this.transmit();
      })
      .on("data", (chunk: Buffer) => {
        this.unacknowledged = Buffer.concat([this.unacknowledged, chunk]);
        if (this.unacknowledged.length >= BUFFER_BYTES) socket.pause();
        if (this.state === "open") this.transmit();
      })
      .on("drain", () => {
        if (this.ownWindow < MAX_WINDOW) this.send(ACK);
      })
      .on("end", () => {
        this.ending ??= "fin";
        if (this.state === "open") this.transmit();
      })
      .on("error", (error) => {
        if (this.state === "connecting") {
          if (codeOf(error) === "ECONNREFUSED") context.send(resetFor(context.first));
          else context.onError(error);
          this.close();
          return;
        }
        this.ending = "reset";
        if (this.state === "open") this.transmit();
      });
  }

  receive(packet: Packet): void {
    const segment = parseSegment(packet);
    // A new SYN means that the sandbox has forgotten this connection. It sends that again.
    if (segment.flags & RST || (segment.flags & SYN && segment.sequence !== this.peerStart)) {
      if (this.state === "open" && !this.socket?.writableEnded && !this.socket?.destroyed)
        this.socket?.resetAndDestroy();
      this.close();
      return;
    }
    if (this.state === "connecting" || !(segment.flags & ACK)) return;
    this.state = "open";
    this.takeAcknowledgement(segment);
    this.takeData(segment);
    if (this.peerEnded && this.ending === "acknowledged") this.close();
    else this.transmit();
  }

  close(): void {
    if (this.state === "closed") return;
    this.state = "closed";
    clearTimeout(this.timer);
    const { socket } = this;
    // What the sandbox sent before its FIN is still delivered.
    if (this.peerEnded)
      socket
        ?.setTimeout(RETRY_MS.longest, () => socket.destroy())
        .unref()
        .destroySoon();
    else socket?.destroy();
    this.context.onClose();
  }

  private takeAcknowledgement({ acknowledged, window }: Segment): void {
    const count = (acknowledged - this.oldest) | 0;
    const { length } = this.unacknowledged;
    if (count < 0 || count > length + (this.ending ? 1 : 0)) return;
    this.peerWindow = window << (this.peerScale ?? 0);
    if (count > length && this.ending === "fin") this.ending = "acknowledged";
    if (count === 0) return;
    this.unacknowledged = this.unacknowledged.subarray(count);
    this.oldest += count;
    this.sent = Math.max(0, this.sent - count);
    if (this.unacknowledged.length < BUFFER_BYTES) this.socket?.resume();
    clearTimeout(this.timer);
    this.timer = undefined;
    this.retryMs = RETRY_MS.first;
  }

  private takeData(segment: Required<Segment>): void {
    const seenOf = ({ sequence }: Segment): number => (this.expected - sequence) | 0;
    const isEmpty = segment.data.length === 0 && !(segment.flags & FIN);
    if (isEmpty && seenOf(segment) <= 0) return;
    const waiting = [...this.early, segment].sort((a, b) => seenOf(b) - seenOf(a));
    for (const each of waiting) this.deliver(each, seenOf(each));
    this.early = waiting.filter((each) => seenOf(each) < 0).slice(0, MAX_EARLY);
    this.send(ACK);
  }

  /** Passes on what is new of a segment, if it comes next. The first `seen` bytes have come before. */
  private deliver({ flags, data }: Required<Segment>, seen: number): void {
    const { socket } = this;
    if (!socket || this.peerEnded || seen < 0 || seen > data.length) return;
    if (socket.writableLength > 2 * BUFFER_BYTES) return;
    if (socket.writable && seen < data.length) socket.write(data.subarray(seen));
    this.peerEnded = (flags & FIN) !== 0;
    this.expected += data.length - seen + Number(this.peerEnded);
    if (this.peerEnded) socket.end();
  }

  /** Sends what the sandbox has room for. */
  private transmit(): void {
    const { length } = this.unacknowledged;
    if (this.state === "answered") {
      const options = openingOptions(MAX_SEGMENT, this.peerScale !== undefined);
      this.send(SYN | ACK, { sequence: this.oldest - 1, options });
    } else if (this.ending === "reset" && length === 0) {
      this.send(RST | ACK);
      this.close();
      return;
    }
    const limit = Math.min(length, this.peerWindow);
    while (this.sent < limit) {
      const data = this.unacknowledged.subarray(this.sent, Math.min(limit, this.sent + MAX_SEGMENT));
      this.send(PSH | ACK, { data });
      this.sent += data.length;
    }
    if (this.state === "open" && this.ending === "fin" && this.sent === length) {
      this.send(FIN | ACK);
      this.sent += 1;
    }
    if (this.state === "answered" || length > 0 || this.ending === "fin" || this.peerEnded) {
      this.timer ??= setTimeout(() => this.retry(), this.retryMs).unref();
    }
  }

  private retry(): void {
    this.timer = undefined;
    this.retryMs = Math.min(2 * this.retryMs, RETRY_MS.longest);
    this.sent = 0;
    // An old sequence number makes the kernel tell its window, or that it has dropped the connection.
    if (this.state === "open") this.send(ACK, { sequence: this.oldest - 1 });
    this.transmit();
  }

  private send(flags: number, changes: Partial<Segment> = {}): void {
    if (this.state === "closed") return;
    this.ownWindow = Math.max(0, Math.min(MAX_WINDOW, BUFFER_BYTES - (this.socket?.writableLength ?? 0)));
    const segment = {
      sequence: this.oldest + this.sent,
      acknowledged: this.expected,
      flags,
      window: this.ownWindow,
    };
    this.context.send(segmentFor(this.context.first, { ...segment, ...changes }));
  }
}
