import { isIP } from "node:net";
import ipaddr from "ipaddr.js";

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
  const range = `${address}/${Number(prefix)}`;
  if (!ipaddr.isValidCIDR(range)) return null;
  const family = isIP(address) === 4 ? ipaddr.IPv4 : ipaddr.IPv6;
  return canonicalAddress(family.networkAddressFromCIDR(range).toString()) === address ? range : null;
}

/** Whether a host is an address or a CIDR range, and not a name. */
export function isRange(host: string): boolean {
  return isIP(host.replace(/\/.*/, "")) !== 0;
}
