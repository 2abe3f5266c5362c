import type { AddressRule } from "@benchgate/task";
import * as nft from "../../netlink/nftables.js";
import { LINK } from "./routed-link.js";

export interface Firewall {
  rules: readonly AddressRule[];
  /** Addresses that may be asked on port 53, whatever the rules say. */
  resolvers: readonly string[];
  /** The addresses of a group's members, which may connect both ways. */
  peers: readonly string[];
  /** Whether the namespace is the router of another one, behind `LINK`. */
  routes: boolean;
}

const LOOPBACK = 1;
const DNS_PORT = 53;

/** The netlink messages that give a network namespace the guard's rules. */
export function firewallMessages({ rules, resolvers, peers, routes }: Firewall): Buffer {
  const { accept, drop, goTo, leavesBy, opensConnection, protocolIs } = nft;
  const inside = routes ? [LOOPBACK, LINK.index] : [LOOPBACK];
  const leaving = [...inside.map((index) => [leavesBy(index), accept]), [goTo("decide")]];
  // Without these IPv6 finds no router. Only the kernel can send them, as the sandbox has no raw sockets.
  const neighbourDiscovery = [nft.icmpTypeIn(130, 136), nft.icmpTypeIn(143, 143)];
  const translation: nft.Chain = { name: "postrouting", rules: [[nft.from(LINK.inner), nft.masquerade]] };
  return nft.tableMessages("benchgate", [
    {
      // Keeps trials apart even where `privateHosts` covers the engine's own network.
      name: "input",
      rules: [
        [nft.arrivesBy(LOOPBACK), accept],
        ...peers.map((peer) => [nft.from(peer), accept]),
        [opensConnection, drop],
      ],
    },
    {
      name: "output",
      rules: [...neighbourDiscovery.map((types) => [protocolIs("icmpv6"), types, accept]), ...leaving],
    },
    {
      name: "forward",
      rules: routes ? [[leavesBy(LINK.index), opensConnection, drop], ...leaving] : [[drop]],
    },
    {
      name: "decide",
      rules: [
        ...peers.map((peer) => [nft.to(peer), accept]),
        ...resolvers.flatMap((resolver) =>
          [protocolIs("udp"), protocolIs("tcp")].map((is) => [
            nft.to(resolver),
            is,
            nft.toPort(DNS_PORT),
            accept,
          ]),
        ),
        ...rules.map(({ range, forbidden }) => [nft.to(range), forbidden === null ? accept : goTo("refuse")]),
        [goTo("refuse")],
      ],
    },
    // An answer, so that a program fails at once and does not wait for its time-out.
    { name: "refuse", rules: [[protocolIs("tcp"), nft.resetConnection], [nft.answerProhibited]] },
    ...(routes ? [translation] : []),
  ]);
}
