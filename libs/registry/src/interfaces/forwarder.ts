/** The name of the channel's process in a sandbox. The network starts it, and a trial tells it from an agent's by this. */
export const FORWARDER_TITLE = "benchgate-link";

/**
 * How a sandbox with no network leads its outside connections to the forwarder. One to ADDRESS:PORT arrives from
 * ADDRESS, at the address of `arrivals` whose last two bytes are PORT.
 */
export const INTERCEPTION = {
  /** Reserved for tests of networks (RFC 2544), so no host has one. It holds the next three. */
  range: "198.18.0.0/15",
  /** The provider names it in `/etc/resolv.conf`. */
  resolver: "198.18.0.1",
  /** The loopback device gets it after the rules, which tells the forwarder that they are set. */
  sandbox: "198.18.0.2",
  /** The first two bytes of the addresses that stand in for names. */
  standIns: "198.19",
  /** The first two bytes of the loopback addresses at which connections arrive. */
  arrivals: "127.77",
  /** Takes DNS queries in UDP, and the connections to `range`. */
  namesPort: 23129,
  /** Takes the connections to any other address. */
  addressesPort: 23130,
} as const;
