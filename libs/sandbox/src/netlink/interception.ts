/** What `INTERCEPTION` describes, for a network namespace with no route outside. It adds no way out. */
import { INTERCEPTION } from "@benchgate/registry";
import { prefixOf } from "@benchgate/task";
import { FLAG, PROTOCOL, attribute, littleEndian, message } from "./netlink.js";
import * as nft from "./nftables.js";

const LOOPBACK = 1;
const DNS_PORT = 53;
const AF_INET = 2;
const MESSAGE = { newAddress: 20, newRoute: 24 };
const ROUTE_ATTRIBUTE = { device: 4, source: 7 };

/** To send in order, up to the first that the kernel refuses. The rules alone change nothing. */
export function interceptionMessages(): [protocol: number, messages: Buffer][] {
  const { range, sandbox, arrivals, namesPort, addressesPort } = INTERCEPTION;
  const { protocolIs, to, toPort } = nft;
  // A group's members are behind other devices.
  const outside = [nft.leavesBy(LOOPBACK), to("0.0.0.0/0"), nft.toAnotherMachine];
  const arriving = `${arrivals}.0.0/16`;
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
        to(arriving),
        protocolIs("tcp"),
        toPort(port),
        nft.fromOriginalDestination,
      ]),
    },
  ]);
  const own = prefixOf(sandbox).bytes;
  const address = [Buffer.of(AF_INET, 32, 0, 0), littleEndian(LOOPBACK), attribute(2, own)];
  const defaultRoute = [
    // To everywhere, in the main table, static, of a link's scope, unicast.
    Buffer.of(AF_INET, 0, 0, 0, 254, 4, 253, 1, 0, 0, 0, 0),
    attribute(ROUTE_ATTRIBUTE.device, littleEndian(LOOPBACK)),
    attribute(ROUTE_ATTRIBUTE.source, own),
  ];
  const routing = Buffer.concat([
    message(MESSAGE.newAddress, FLAG.create, ...address),
    message(MESSAGE.newRoute, FLAG.create | FLAG.acknowledge, ...defaultRoute),
  ]);
  return [
    [PROTOCOL.netfilter, rules],
    [PROTOCOL.route, routing],
  ];
}
