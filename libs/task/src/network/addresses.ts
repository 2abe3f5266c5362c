import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { canonicalHost } from "./hosts.js";

/** One line of the network guard's decision. The first whose range holds an address decides. */
export interface AddressRule {
  /** An address or a CIDR range. */
  range: string;
  /** What kind of forbidden address it holds, or null if it may be reached. */
  forbidden: string | null;
}

/** The last 32 bits of these are the IPv4 address that is reached. */
const NAT64 = "64:ff9b::";
const MAPPED = "::ffff:0:0/96";

const FORBIDDEN: Readonly<Record<string, readonly string[]>> = {
  unspecified: ["0.0.0.0/8", "::/128"],
  loopback: ["127.0.0.0/8", "::1/128"],
  private: ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"],
  "link-local": ["169.254.0.0/16", "fe80::/10"],
  "carrier-grade NAT": ["100.64.0.0/10"],
  multicast: ["224.0.0.0/4", "ff00::/8"],
  reserved: [
    // Azure serves each machine's configuration at this address, which looks public.
    "168.63.129.16/32",
    ...["192.0.0.0/24", "192.0.2.0/24", "192.31.196.0/24", "192.52.193.0/24", "192.88.99.0/24"],
    ...["192.175.48.0/24", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4"],
    ...["2001::/23", "2001:db8::/32", "2002::/16", "2620:4f:8000::/48", "3fff::/20"],
  ],
};

/** `own` and `allowed` are addresses and ranges: the host's, and those that the user lets through. */
export function addressRules(own: readonly string[], allowed: readonly string[] = []): AddressRule[] {
  const rulesOf = (ranges: readonly string[], forbidden: string | null): AddressRule[] =>
    [...new Set(ranges)].map((range) => ({ range, forbidden }));
  const listed = [
    ...rulesOf(allowed, null),
    ...rulesOf(own, "the host's own"),
    ...Object.entries(FORBIDDEN).flatMap(([kind, ranges]) => rulesOf(ranges, kind)),
  ];
  const translated = listed.flatMap(({ range, forbidden }) => {
    const [address = "", length = "32"] = range.split("/");
    return isIP(address) === 4 ? [{ range: `${NAT64}${address}/${96 + Number(length)}`, forbidden }] : [];
  });
  return [
    ...listed,
    ...translated,
    ...rulesOf(["0.0.0.0/0", `${NAT64}/96`, "2000::/3"], null),
    ...rulesOf(["::/0"], "reserved"),
  ];
}

/** What kind of forbidden address this is, or null if guarded code may connect to it. */
export function forbiddenKind(
  address: string,
  own: readonly string[],
  allowed: readonly string[] = [],
): string | null {
  if (isIP(address) === 0 || address.includes("%")) return "malformed";
  const reached = rangeHolds(MAPPED, address)
    ? parseRange(address).start.toByteArray().slice(12).join(".")
    : address;
  return addressRules(own, allowed).find(({ range }) => rangeHolds(range, reached))?.forbidden ?? null;
}

/** Whether an address, or a CIDR range, holds the other address. */
export function rangeHolds(range: string, address: string): boolean {
  const [outer, inner] = [parseRange(range), parseRange(address)];
  return outer.start.kind() === inner.start.kind() && inner.start.match(outer.start, outer.length);
}

function parseRange(range: string): { start: ipaddr.IPv4 | ipaddr.IPv6; length: number } {
  const [written = "", length] = range.split("/");
  // ipaddr.js gets only the canonical spelling, because it reads ::1.2.3.4 as ::ffff:1.2.3.4.
  const address = isIP(written) === 0 ? null : canonicalHost(written);
  if (address === null) throw new Error(`${range} is no address or range.`);
  return { start: ipaddr.parse(address), length: Number(length ?? (isIP(address) === 4 ? 32 : 128)) };
}
