/** The encoding of netlink messages, for a little-endian kernel. */

export const PROTOCOL = { route: 0, netfilter: 12 };
export const FLAG = { acknowledge: 0x4, create: 0x400, append: 0x800 };

const IS_REQUEST = 0x1;
const IS_NESTED = 0x8000;

export function message(type: number, flags: number, ...body: Buffer[]): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(16), ...body]);
  bytes.writeUInt32LE(bytes.length);
  bytes.writeUInt16LE(type, 4);
  bytes.writeUInt16LE(IS_REQUEST | flags, 6);
  return bytes;
}

export function attribute(type: number, value: Buffer | string): Buffer {
  const content = typeof value === "string" ? Buffer.from(`${value}\0`) : value;
  const bytes = Buffer.alloc(4 + Math.ceil(content.length / 4) * 4);
  bytes.writeUInt16LE(4 + content.length);
  bytes.writeUInt16LE(type, 2);
  content.copy(bytes, 4);
  return bytes;
}

export function nested(type: number, ...attributes: Buffer[]): Buffer {
  return attribute(type | IS_NESTED, Buffer.concat(attributes));
}

export function littleEndian(...numbers: number[]): Buffer {
  const bytes = Buffer.alloc(4 * numbers.length);
  for (const [index, number] of numbers.entries()) bytes.writeInt32LE(number, 4 * index);
  return bytes;
}

export function bigEndian(number: number): Buffer {
  return littleEndian(number).reverse();
}
