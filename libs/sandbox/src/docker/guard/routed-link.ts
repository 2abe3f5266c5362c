/** A veth pair from a namespace with no other network to its router. The numbers are those of linux/rtnetlink.h. */
import {
  FLAG,
  attribute,
  littleEndian,
  message,
  nested,
  addressBytes,
  addAddress,
  addDefaultRoute,
} from "../../netlink/netlink.js";

/** Both ends have this index. The addresses are reserved for links within one machine (RFC 7335). */
export const LINK = { index: 1_000_000, router: "192.0.0.1", inner: "192.0.0.2" };

const PREFIX_LENGTH = 30;
const MESSAGE = { newLink: 16, setLink: 19 };
const LINK_ATTRIBUTE = { name: 3, kind: 18, namespaceOfProcess: 19 };
const IS_UP = 1;

const link = (flags: number): Buffer => littleEndian(0, LINK.index, flags, flags);

/** For the inner namespace, whose container shares the router's processes: there the router is process 1. */
export function innerMessages(): Buffer {
  const peer = Buffer.concat([
    link(0),
    attribute(LINK_ATTRIBUTE.name, "guarded"),
    attribute(LINK_ATTRIBUTE.namespaceOfProcess, littleEndian(1)),
  ]);
  const kind = nested(LINK_ATTRIBUTE.kind, attribute(1, "veth"), nested(2, attribute(1, peer)));
  const gateway = attribute(5, addressBytes(LINK.router));
  return Buffer.concat([
    message(MESSAGE.newLink, FLAG.create, link(IS_UP), attribute(LINK_ATTRIBUTE.name, "eth0"), kind),
    addAddress(LINK.index, LINK.inner, PREFIX_LENGTH),
    addDefaultRoute("global", gateway),
  ]);
}

export function routerMessages(): Buffer {
  return Buffer.concat([
    message(MESSAGE.setLink, 0, link(IS_UP)),
    addAddress(LINK.index, LINK.router, PREFIX_LENGTH, FLAG.acknowledge),
  ]);
}
