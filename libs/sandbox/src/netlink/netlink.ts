/** The encoding of netlink messages, for a little-endian kernel. */
import ipaddr from "ipaddr.js";

export const PROTOCOL = { route: 0, netfilter: 12 };
export const FLAG = { acknowledge: 0x4, create: 0x400, append: 0x800 };

const IS_REQUEST = 0x1;
const IS_NESTED = 0x8000;
/** The numbers are those of linux/rtnetlink.h. */
const [NEW_ADDRESS, NEW_ROUTE, AF_INET] = [20, 24, 2];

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

export function addressBytes(address: string): Buffer {
  return Buffer.from(ipaddr.parse(address).toByteArray());
}

/** Gives the device with that index an IPv4 address. */
export function addAddress(device: number, address: string, prefixLength: number, flags = 0): Buffer {
  const header = [Buffer.of(AF_INET, prefixLength, 0, 0), littleEndian(device)];
  return message(NEW_ADDRESS, FLAG.create | flags, ...header, attribute(2, addressBytes(address)));
}

/** Adds a static unicast route to everywhere to the main table, and asks for an acknowledgement. */
export function addDefaultRoute(scope: "global" | "link", ...attributes: Buffer[]): Buffer {
  const route = Buffer.of(AF_INET, 0, 0, 0, 254, 4, scope === "link" ? 253 : 0, 1, 0, 0, 0, 0);
  return message(NEW_ROUTE, FLAG.create | FLAG.acknowledge, route, ...attributes);
}
