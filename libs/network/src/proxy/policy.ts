import { isIP } from "node:net";
import { type NetworkPolicy, rangeHolds, isRange } from "@benchgate/task";

export interface Target {
  /** In lower case, with no brackets and no final dot. An address has its usual spelling. */
  host: string;
  port: number;
}

/** Reads `host:port`. Null if it is anything else. */
export function parseTarget(authority: string): Target | null {
  const [, written, digits] = /^([\w.-]{1,254}|\[[\da-f:.]+\]):(\d{1,5})$/i.exec(authority) ?? [];
  const port = Number(digits);
  if (!written || port < 1 || port > 65535 || !URL.canParse(`http://${written}`)) return null;
  // The URL parser reads 0x7f.1 and 2130706433 as the addresses that a resolver would take them for.
  const host = new URL(`http://${written}`).hostname.replace(/^\[|\]$|\.$/g, "");
  return host.split(".").includes("") ? null : { host, port };
}

export function allows(policy: NetworkPolicy, host: string): boolean {
  if (policy.mode !== "allowlist") return policy.mode === "public";
  return policy.allowedHosts.some((entry) => (isIP(host) ? holds(entry, host) : names(entry, host)));
}

export function allowsAnAddress(policy: NetworkPolicy): boolean {
  return policy.mode === "allowlist" ? policy.allowedHosts.some(isRange) : policy.mode === "public";
}

function names(entry: string, name: string): boolean {
  return entry.startsWith("*.") ? name.endsWith(entry.slice(1)) : name === entry;
}

function holds(entry: string, address: string): boolean {
  return isRange(entry) && rangeHolds(entry, address);
}
