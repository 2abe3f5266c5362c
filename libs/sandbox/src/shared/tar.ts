// The tar format, exactly: a copy of an agent's work must keep every name, owner and time. tar-stream cannot do this.
// It writes names as UTF-8 only, and its `filenameEncoding` does not apply to the pax headers in which engines send
// names that are long or not ASCII. It also caps a user id at 262,143, and drops fractions of seconds.
import { pathFromBytes, pathToBytes } from "./names.js";

export interface TarHeader {
  name: string;
  type: "file" | "folder" | "link" | "hard-link" | "other";
  mode: number;
  uid: number;
  gid: number;
  /** Seconds since 1970. */
  mtime: number;
  size: number;
  /** Of either kind of link. */
  linkTarget: string;
}

const BLOCK = 512;
export const TAR_END = Buffer.alloc(2 * BLOCK);
const MAX_EXTENSION_BYTES = 4 * 1024 ** 2;

const FLAGS = { file: "0", "hard-link": "1", link: "2", folder: "5" } as const;
const TYPES: Readonly<Record<string, TarHeader["type"]>> = {
  "": "file",
  0: "file",
  1: "hard-link",
  2: "link",
  5: "folder",
  7: "file",
};

/** The start and length of each field in a header's block. */
const FIELDS = {
  path: [0, 100],
  mode: [100, 8],
  uid: [108, 8],
  gid: [116, 8],
  size: [124, 12],
  mtime: [136, 12],
  checksum: [148, 8],
  flag: [156, 1],
  linkpath: [157, 100],
  magic: [257, 8],
  prefix: [345, 155],
} as const;
type Field = keyof typeof FIELDS;
const USTAR = "ustar\u000000";

function fieldOf(block: Buffer, name: Field): Buffer {
  const [start, length] = FIELDS[name];
  return block.subarray(start, start + length);
}

function checksumOf(block: Buffer): number {
  const sum = (bytes: Buffer): number => bytes.reduce((total, byte) => total + byte, 0);
  return sum(block) - sum(fieldOf(block, "checksum")) + 8 * 32;
}

/** What follows a body of that size. */
export function paddingAfter(size: number): Buffer {
  return TAR_END.subarray(0, (BLOCK - (size % BLOCK)) % BLOCK);
}

/** A header's blocks. What does not fit its field goes into a pax header before it. */
export function encodeHeader(header: TarHeader & { type: keyof typeof FLAGS }): Buffer {
  const { name, type, mode, uid, gid, mtime, size, linkTarget } = header;
  const records: Buffer[] = [];
  const values = { path: name, linkpath: linkTarget, mode, uid, gid, size, mtime };
  const block = encodeBlock(FLAGS[type], values, records);
  if (records.length === 0) return block;
  const pax = Buffer.concat(records);
  const first = encodeBlock("x", { path: "PaxHeader", mode: 0o644, size: pax.length }, []);
  return Buffer.concat([first, pax, paddingAfter(pax.length), block]);
}

function encodeBlock(
  flag: string,
  values: Partial<Record<Field, string | number>>,
  records: Buffer[],
): Buffer {
  const block = Buffer.alloc(BLOCK);
  for (const [name, value] of Object.entries(values) as [Field, string | number][]) {
    const field = fieldOf(block, name);
    if (typeof value === "string") {
      const bytes = pathToBytes(value);
      if (bytes.copy(field) < bytes.length) records.push(paxRecord(name, bytes));
      continue;
    }
    const digits = field.length - 1;
    const fits = Number.isInteger(value) && value >= 0 && value < 8 ** digits;
    field.write((fits ? value : 0).toString(8).padStart(digits, "0"));
    if (!fits) records.push(paxRecord(name, Buffer.from(value.toFixed(Number.isInteger(value) ? 0 : 6))));
  }
  fieldOf(block, "flag").write(flag);
  fieldOf(block, "magic").write(USTAR);
  fieldOf(block, "checksum").write(`${checksumOf(block).toString(8).padStart(6, "0")}\0 `);
  return block;
}

/** A record starts with its own length. */
function paxRecord(key: string, value: Buffer): Buffer {
  const rest = key.length + value.length + " =\n".length;
  const length = rest + String(rest + String(rest).length).length;
  return Buffer.concat([Buffer.from(`${length} ${key}=`), value, Buffer.from("\n")]);
}

/** Each body can be read until the next entry is asked for. It throws unless the archive is whole. */
export async function* readTar(
  chunks: AsyncIterable<Buffer>,
): AsyncGenerator<[TarHeader, body: AsyncIterable<Buffer>]> {
  const input = new ByteReader(chunks);
  let extended = new Map<string, Buffer>();
  for (;;) {
    const block = await input.take(BLOCK);
    if (block.every((byte) => byte === 0)) {
      await input.take(BLOCK);
      return;
    }
    if (checksumOf(block) !== numberIn(fieldOf(block, "checksum"))) throw new Error("the archive is damaged");
    const flag = untilNull(fieldOf(block, "flag")).toString();
    const isExtension = /^[xgLK]$/.test(flag);
    const header = decodeHeader(block, flag, isExtension ? new Map<string, Buffer>() : extended);
    const { size } = header;
    if (!(size >= 0) || (isExtension && size > MAX_EXTENSION_BYTES))
      throw new Error("the archive is damaged");
    const end = input.position + size;
    if (!isExtension) {
      extended = new Map();
      yield [header, input.upTo(end)];
    } else if (flag === "x") readPax(await input.take(size), extended);
    else if (flag !== "g") extended.set(flag === "L" ? "path" : "linkpath", await input.take(size));
    await input.skipTo(end + paddingAfter(size).length);
  }
}

function decodeHeader(block: Buffer, flag: string, extended: ReadonlyMap<string, Buffer>): TarHeader {
  const text = (field: Field): string =>
    pathFromBytes(untilNull(extended.get(field) ?? fieldOf(block, field)));
  const number = (field: Field): number =>
    extended.has(field) ? Number(text(field)) : numberIn(fieldOf(block, field));
  const prefix = !extended.has("path") && fieldOf(block, "magic").toString() === USTAR ? text("prefix") : "";
  const name = prefix ? `${prefix}/${text("path")}` : text("path");
  // In the oldest format, only a closing slash tells a folder from a file.
  const type = TYPES[flag] === "file" && name.endsWith("/") ? "folder" : (TYPES[flag] ?? "other");
  return {
    name,
    type,
    mode: number("mode") & 0o7777,
    uid: number("uid"),
    gid: number("gid"),
    mtime: number("mtime"),
    size: type === "file" || type === "other" ? number("size") : 0,
    linkTarget: text("linkpath"),
  };
}

function readPax(records: Buffer, into: Map<string, Buffer>): void {
  for (let rest = records; rest.length > 0;) {
    const length = parseInt(rest.toString("latin1", 0, 20), 10);
    if (!(length > 0)) throw new Error("the archive is damaged");
    const equals = rest.indexOf("=");
    into.set(rest.toString("latin1", rest.indexOf(" ") + 1, equals), rest.subarray(equals + 1, length - 1));
    rest = rest.subarray(length);
  }
}

function untilNull(bytes: Buffer): Buffer {
  const end = bytes.indexOf(0);
  return end === -1 ? bytes : bytes.subarray(0, end);
}

/** Octal, or after a set first bit, binary with a sign. */
function numberIn(field: Buffer): number {
  if (field.readUInt8(0) < 0x80) return parseInt(field.toString("latin1"), 8) || 0;
  return Number(BigInt.asIntN(8 * field.length - 1, BigInt(`0x${field.toString("hex")}`)));
}

class ByteReader {
  position = 0;
  private held: Buffer = Buffer.alloc(0);
  private readonly chunks: AsyncIterator<Buffer>;

  constructor(chunks: AsyncIterable<Buffer>) {
    this.chunks = chunks[Symbol.asyncIterator]();
  }

  async take(length: number): Promise<Buffer> {
    const parts: Buffer[] = [];
    for (const end = this.position + length; this.position < end;) parts.push(await this.next(end));
    return Buffer.concat(parts);
  }

  async *upTo(end: number): AsyncGenerator<Buffer> {
    while (this.position < end) yield await this.next(end);
  }

  async skipTo(end: number): Promise<void> {
    while (this.position < end) await this.next(end);
  }

  private async next(end: number): Promise<Buffer> {
    if (this.held.length === 0) {
      const next = await this.chunks.next();
      if (next.done) throw new Error("the archive ends early");
      this.held = next.value;
    }
    const part = this.held.subarray(0, end - this.position);
    this.held = this.held.subarray(part.length);
    this.position += part.length;
    return part;
  }
}
