import { isIP } from "node:net";
import { networkInterfaces } from "node:os";

/**
 * The addresses on a sandbox's link. 192.0.0.0/29 is reserved for use inside one machine, so it hides no host of a
 * private network.
 */
export const LINK = {
  resolvers: ["192.0.0.1", "192.0.0.2", "192.0.0.3"],
  sandbox: "192.0.0.4",
  /** The default route, and the way to the host's loopback. */
  host: "192.0.0.5",
  prefixLength: 29,
  sandbox6: "fd62:6761:7465::4",
  host6: "fd62:6761:7465::5",
} as const;

/** Docker Desktop's name for the host's loopback. */
export const HOST_NAME = "host.docker.internal";

/**
 * The host's name servers may be on its loopback or be private, so the sandbox asks them by addresses of the link.
 * Turns the host's `resolv.conf` into the sandbox's, and gives the server behind each of those addresses.
 */
export function resolversOf(text: string): { text: string; servers: ReadonlyMap<string, string> } {
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  const isServer = (line: string): boolean => /^nameserver\s/.test(line);
  const named = lines.filter(isServer).flatMap((line) => line.split(/[\s#;]+/, 2).filter(isIP));
  // With none, the C library asks the machine itself.
  const real = named.length > 0 ? named : ["127.0.0.1"];
  const servers = new Map<string, string>();
  for (const [index, alias] of LINK.resolvers.entries()) if (real[index]) servers.set(alias, real[index]);
  const own = [...servers.keys()].map((alias) => `nameserver ${alias}`);
  return { text: [...own, ...lines.filter((line) => !isServer(line)), ""].join("\n"), servers };
}

export function hostHasIpv6(): boolean {
  return Object.values(networkInterfaces()).some((addresses = []) =>
    addresses.some(({ family, address }) => family === "IPv6" && !/^(::1$|fe80:)/.test(address)),
  );
}
