/** What `INTERCEPTION` describes, for a network namespace with no route outside. It adds no way out. */
import { INTERCEPTION } from "@benchgate/registry";
import { PROTOCOL, attribute, littleEndian, addressBytes, addAddress, addDefaultRoute } from "./netlink.js";
import * as nft from "./nftables.js";

const LOOPBACK = 1;
const DNS_PORT = 53;
const ROUTE_ATTRIBUTE = { device: 4, source: 7 };

/** To send in order, up to the first that the kernel refuses. The rules alone change nothing. */
export function interceptionMessages(): [protocol: number, messages: Buffer][] {
  const { range, sandbox, arrivals, namesPort, addressesPort } = INTERCEPTION;
  const { protocolIs, to, toPort } = nft;
  // A group's members are behind other devices.
  const outside = [nft.leavesBy(LOOPBACK), to("0.0.0.0/0"), nft.toAnotherMachine];
  const arriving = `${arrivals}.0.0`;
  const rules = nft.tableMessages("benchgate-interception", [
    {
      name: "redirect",
      rules: [
        [...outside, protocolIs("udp"), toPort(DNS_PORT), nft.redirect("127.0.0.1", namesPort)],
        [...outside, protocolIs("tcp"), to(range), nft.redirectByPort(arriving, namesPort)],
        [...outside, protocolIs("tcp"), nft.redirectByPort(arriving, addressesPort)],
      ],
    },
    // What leaves by the loopback device would otherwise reach the sandbox's own servers.
    { name: "output", rules: [[...outside, nft.answerProhibited]] },
    {
      name: "postrouting",
      rules: [namesPort, addressesPort].map((port) => [
        to(`${arriving}/16`),
        protocolIs("tcp"),
        toPort(port),
        nft.fromOriginalDestination,
      ]),
    },
  ]);
  const device = attribute(ROUTE_ATTRIBUTE.device, littleEndian(LOOPBACK));
  const source = attribute(ROUTE_ATTRIBUTE.source, addressBytes(sandbox));
  const routing = Buffer.concat([addAddress(LOOPBACK, sandbox, 32), addDefaultRoute("link", device, source)]);
  return [
    [PROTOCOL.netfilter, rules],
    [PROTOCOL.route, routing],
  ];
}
