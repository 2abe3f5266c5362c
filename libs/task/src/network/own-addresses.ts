import { readFile } from "node:fs/promises";
import { networkInterfaces } from "node:os";

/** The host's addresses and ranges, as they are now. Node lists only interfaces that are running, so the kernel is asked too. */
export async function ownAddresses(): Promise<string[]> {
  const table = (name: string): Promise<string> => readFile(`/proc/net/${name}`, "utf8").catch(() => "");
  const [routes, ipv6] = await Promise.all([table("fib_trie"), table("if_inet6")]);
  return [
    ...Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address)),
    ...addressesInRoutes(routes, ipv6),
  ];
}

/** A machine's addresses and ranges, from the text of its `/proc/net/fib_trie` and `/proc/net/if_inet6`. */
export function addressesInRoutes(routes: string, ipv6: string): string[] {
  const local = routes.matchAll(/-- ([\d.]+)\n(?: +\/.*\n)*? +(\/\d+) host LOCAL/g);
  return [
    ...[...local].map((match) => match.slice(1).join("")),
    ...(ipv6.match(/^[\da-f]{32}/gm) ?? []).map((hex) => hex.replace(/.{4}(?!$)/g, "$&:")),
  ];
}
