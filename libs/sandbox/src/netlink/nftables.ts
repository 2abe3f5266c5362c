/** The few statements of nftables that the guard and the interception use. The numbers are those of linux/netfilter/nf_tables.h. */
import { FLAG, attribute, bigEndian, littleEndian, message, nested, addressBytes } from "./netlink.js";

/** Encoded expressions. A rule is a list of them, and goes on only while they match. */
export type Statement = Buffer;

export interface Chain {
  name: keyof typeof HOOKS | "decide" | "refuse";
  rules: readonly (readonly Statement[])[];
}

const HOOKS = {
  input: { hook: 1, type: "filter", priority: 0 },
  forward: { hook: 2, type: "filter", priority: 0 },
  /** On the hook of `output`, and before it. */
  redirect: { hook: 3, type: "nat", priority: -100 },
  output: { hook: 3, type: "filter", priority: 0 },
  postrouting: { hook: 4, type: "nat", priority: 100 },
};
const SUBSYSTEM = 10;
const MESSAGE = { table: 0, chain: 3, rule: 6, begin: 16, end: 17 };
const FAMILY = { inet: 1, ipv4: 2, ipv6: 10 };
const META = { inputInterface: 4, outputInterface: 5, family: 15, protocol: 16 };
const HEADER = { network: 1, transport: 2 };
const PROTOCOLS = { tcp: 6, udp: 17, icmpv6: 58 };
const COMPARE = { equal: 0, unequal: 1, atMost: 3, atLeast: 5 };
const VERDICT = { drop: 0, accept: 1, goto: -4 };
const STATE_NEW = 8;
const NAT = { source: 0, destination: 1 };
const FIB = { addressType: 3, ofDestination: 2, unicast: 1 };
const CONNECTION_DESTINATION = 20;
const [REGISTER, PORT_REGISTER] = [1, 2];

const number = (type: number, value: number): Buffer => attribute(type, bigEndian(value));
const bytes = (type: number, value: Buffer): Buffer => nested(type, attribute(1, value));
const expression = (name: string, ...attributes: Buffer[]): Buffer =>
  nested(1, attribute(1, name), nested(2, ...attributes));

const loadMeta = (key: number): Buffer => expression("meta", number(1, REGISTER), number(2, key));
const loadHeader = (header: number, offset: number, length: number): Buffer =>
  expression("payload", number(1, REGISTER), number(2, header), number(3, offset), number(4, length));
const compare = (value: Buffer, how = COMPARE.equal): Buffer =>
  expression("cmp", number(1, REGISTER), number(2, how), bytes(3, value));
const masked = (mask: Buffer, added: Buffer = Buffer.alloc(mask.length)): Buffer =>
  expression(
    "bitwise",
    ...[number(1, REGISTER), number(2, REGISTER), number(3, mask.length)],
    ...[bytes(4, mask), bytes(5, added)],
  );
const load = (register: number, value: Buffer): Buffer =>
  expression("immediate", number(1, register), bytes(2, value));
const portBytes = (port: number): Buffer => bigEndian(port).subarray(2);
/** To the IPv4 address in the register. */
const translate = (type: number, ...port: Buffer[]): Buffer =>
  expression("nat", number(1, type), number(2, FAMILY.ipv4), number(3, REGISTER), ...port);
const redirectTo = (port: number): Buffer =>
  Buffer.concat([load(PORT_REGISTER, portBytes(port)), translate(NAT.destination, number(5, PORT_REGISTER))]);
const verdict = (code: number, ...chain: Buffer[]): Buffer =>
  expression("immediate", number(1, 0), nested(2, nested(2, number(1, code), ...chain)));

export const accept: Statement = verdict(VERDICT.accept);
export const drop: Statement = verdict(VERDICT.drop);
export const goTo = (chain: Chain["name"]): Statement => verdict(VERDICT.goto, attribute(2, chain));
export const resetConnection: Statement = expression("reject", number(1, 1));
export const answerProhibited: Statement = expression("reject", number(1, 2), attribute(2, Buffer.of(3)));
export const masquerade: Statement = expression("masq");
export const redirect = (address: string, port: number): Statement =>
  Buffer.concat([load(REGISTER, addressBytes(address)), redirectTo(port)]);
/** To the address, in the /16 that starts at `network`, whose last two bytes are the port that was asked for. */
export const redirectByPort = (network: string, port: number): Statement =>
  Buffer.concat([
    loadHeader(HEADER.transport, 0, 4),
    masked(Buffer.of(0, 0, 0xff, 0xff), addressBytes(network)),
    redirectTo(port),
  ]);
/** Makes a redirected connection come from the address that it was meant for. */
export const fromOriginalDestination: Statement = Buffer.concat([
  expression("ct", number(1, REGISTER), number(2, CONNECTION_DESTINATION), attribute(3, Buffer.of(0))),
  translate(NAT.source),
]);

export const arrivesBy = (index: number): Statement =>
  Buffer.concat([loadMeta(META.inputInterface), compare(littleEndian(index))]);
export const leavesBy = (index: number): Statement =>
  Buffer.concat([loadMeta(META.outputInterface), compare(littleEndian(index))]);
export const protocolIs = (name: keyof typeof PROTOCOLS): Statement =>
  Buffer.concat([loadMeta(META.protocol), compare(Buffer.of(PROTOCOLS[name]))]);
export const toPort = (port: number): Statement =>
  Buffer.concat([loadHeader(HEADER.transport, 2, 2), compare(portBytes(port))]);
export const icmpTypeIn = (first: number, last: number): Statement =>
  Buffer.concat([
    loadHeader(HEADER.transport, 0, 1),
    compare(Buffer.of(first), COMPARE.atLeast),
    compare(Buffer.of(last), COMPARE.atMost),
  ]);
export const opensConnection: Statement = Buffer.concat([
  expression("ct", number(1, REGISTER), number(2, 0)),
  masked(littleEndian(STATE_NEW)),
  compare(littleEndian(0), COMPARE.unequal),
]);
export const toAnotherMachine: Statement = Buffer.concat([
  expression("fib", number(1, REGISTER), number(2, FIB.addressType), number(3, FIB.ofDestination)),
  compare(littleEndian(FIB.unicast)),
]);

export const from = (range: string): Statement => addressIn(range, 0);
export const to = (range: string): Statement => addressIn(range, 1);

/** `position` is 0 for the source, and 1 for the destination, which follows it. */
function addressIn(range: string, position: number): Statement {
  const [start = "", length = 128] = range.split("/");
  const address = addressBytes(start);
  const [family, sourceAt] = address.length === 4 ? [FAMILY.ipv4, 12] : [FAMILY.ipv6, 8];
  const mask = address.map((_, index) => 0xff00 >> Math.min(8, Math.max(0, Number(length) - 8 * index)));
  return Buffer.concat([
    loadMeta(META.family),
    compare(Buffer.of(family)),
    loadHeader(HEADER.network, sourceAt + position * address.length, address.length),
    masked(Buffer.from(mask)),
    compare(Buffer.from(address.map((byte, index) => byte & (mask[index] ?? 0)))),
  ]);
}

/** One transaction that makes a table for IPv4 and IPv6. A chain that has a hook's name is on that hook. */
export function tableMessages(tableName: string, chains: readonly Chain[]): Buffer {
  const table = attribute(1, tableName);
  const changes: [type: number, ...attributes: Buffer[]][] = [[MESSAGE.table, table]];
  for (const { name } of chains) changes.push([MESSAGE.chain, table, attribute(3, name), ...hookOf(name)]);
  for (const { name, rules } of chains)
    for (const rule of rules) changes.push([MESSAGE.rule, table, attribute(2, name), nested(4, ...rule)]);

  const subsystem = Buffer.of(0, 0, 0, SUBSYSTEM);
  return Buffer.concat([
    message(MESSAGE.begin, 0, subsystem),
    ...changes.map(([type, ...attributes], index) =>
      message(
        (SUBSYSTEM << 8) | type,
        FLAG.create | FLAG.append | (index === changes.length - 1 ? FLAG.acknowledge : 0),
        Buffer.of(FAMILY.inet, 0, 0, 0),
        ...attributes,
      ),
    ),
    message(MESSAGE.end, 0, subsystem),
  ]);
}

function hookOf(name: Chain["name"]): Buffer[] {
  if (name === "decide" || name === "refuse") return [];
  const { hook, type, priority } = HOOKS[name];
  return [nested(4, number(1, hook), number(2, priority)), attribute(7, type)];
}
