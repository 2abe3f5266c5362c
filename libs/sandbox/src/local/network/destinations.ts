import { forbiddenKind, ownAddresses } from "@benchgate/task";
import { LINK } from "./addresses.js";

const DNS_PORT = 53;

export interface RoutingPolicy {
  /** The host's name servers, by the address of the link that stands for each. */
  servers: ReadonlyMap<string, string>;
  /** What the guard lets through although it is private. Null where there is no guard. */
  privateRanges: readonly string[] | null;
}

/** The address to which the host connects in the sandbox's place, or null if it must not. */
export async function destinationOf(
  address: string,
  port: number,
  { servers, privateRanges }: RoutingPolicy,
): Promise<string | null> {
  const server = servers.get(address);
  if (server) return port === DNS_PORT ? server : null;
  const real = address === LINK.host ? "127.0.0.1" : address;
  return privateRanges && forbiddenKind(real, await ownAddresses(), privateRanges) ? null : real;
}
