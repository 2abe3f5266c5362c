import { isIP } from "node:net";

const LABEL = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;

/** One spelling of a host name, `*.` pattern, address or range. Null if it is none of them. */
export function canonicalHost(written: string): string | null {
  const host = written
    .trim()
    .toLowerCase()
    .replace(/(?<!\.)\.+$/, "");
  const [address = "", prefix, ...extra] = host.split("/");
  if (prefix !== undefined) return extra.length > 0 ? null : canonicalRange(address, prefix);
  if (isIP(host) !== 0) return canonicalAddress(host);
  const name = host.replace(/^\*\./, "");
  return isIP(name) === 0 && name.split(".").every((label) => LABEL.test(label)) ? host : null;
}

function canonicalAddress(address: string): string | null {
  if (isIP(address) === 4) return address;
  return isIP(address) === 6 && !address.includes("%")
    ? new URL(`http://[${address}]`).hostname.slice(1, -1)
    : null;
}

/** The bits past the prefix must be 0. */
function canonicalRange(written: string, prefix: string): string | null {
  const address = canonicalAddress(written);
  if (address === null || !/^\d{1,3}$/.test(prefix)) return null;
  const bits = bitsOf(address);
  const length = Number(prefix);
  return length <= bits.length && !bits.includes("1", length) ? `${address}/${length}` : null;
}

/** Of an address in its canonical spelling, as a string of 0 and 1. */
export function bitsOf(address: string): string {
  const bits = (parts: string[], radix: number, width: number): string =>
    parts.map((part) => parseInt(part, radix).toString(2).padStart(width, "0")).join("");
  if (isIP(address) === 4) return bits(address.split("."), 10, 8);
  const [head = "", tail = ""] = address
    .split("::")
    .map((half) => bits(half.split(":").filter(Boolean), 16, 16));
  return head + tail.padStart(128 - head.length, "0");
}
