import { infrastructureError, messageOf } from "../errors.js";
import { canonicalHost, isRange } from "./hosts.js";

/** What sandboxes call their host. Only a provider knows the address. */
export const HOST_NAMES = ["host.docker.internal", "host.containers.internal"];

/** Why this cannot be an entry of `privateHosts`, or null if it can. */
export function privateHostProblem(entry: string): string | null {
  const host = canonicalHost(entry);
  // A resolver would read 10.1 or 0x0a.1 as an address.
  const isNumeric = host !== null && !isRange(host) && /(^|\.)(\d+|0x[\da-f]*)$/.test(host);
  if (host !== null && !host.startsWith("*.") && !isNumeric) return null;
  return `"${entry}" is not a host's name, an address or a CIDR range. Write it as mirror.example.org, 10.1.2.3 or 10.1.0.0/16, with no scheme, port or wildcard.`;
}

/** The addresses and ranges that `privateHosts` stands for now. Names are looked up on this machine. */
export async function resolvePrivateHosts(entries: readonly string[]): Promise<string[]> {
  const found = entries.map(async (entry) => {
    const host = canonicalHost(entry) ?? entry;
    if (isRange(host)) return [host];
    if (HOST_NAMES.includes(host)) return [];
    try {
      return await lookUpAddresses(host);
    } catch (error) {
      const message = `Cannot look up ${host}, which privateHosts names: ${messageOf(error)}. Check the name, or give its address.`;
      throw infrastructureError("private-host-unknown", message, error);
    }
  });
  return [...new Set((await Promise.all(found)).flat())];
}

/** Looks up all the addresses of a host name, on this machine. */
export async function lookUpAddresses(name: string): Promise<string[]> {
  const { lookup } = await import("node:dns/promises");
  return (await lookup(name, { all: true })).map(({ address }) => address.replace(/%.*/, ""));
}
