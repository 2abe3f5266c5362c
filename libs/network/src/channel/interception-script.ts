import { INTERCEPTION } from "@benchgate/registry";

/**
 * The part of the forwarder that serves programs which ignore the proxy variables. It answers their DNS queries, and
 * turns each connection into a `CONNECT` to the proxy, which decides. Only a query for an IPv4 address leaves the sandbox.
 */
export const INTERCEPTION_SCRIPT = String.raw`
const { resolver, sandbox, arrivals, namesPort, addressesPort } = ${JSON.stringify(INTERCEPTION)};
const intercepts = proxyPath && (os.networkInterfaces().lo || []).some(({ address }) => address === sandbox);
const RCODE = { found: 0, failed: 2, absent: 3 }, TYPE_A = 1, ignore = () => {};

async function lookUp(name) {
  const [address] = (await listedFor(name).catch(() => [])).filter(net.isIPv4);
  if (address) return { is: "found", address };
  if (neighbours.includes(name)) return { is: "absent" };
  let text = "";
  for await (const chunk of say({ is: "lookup", name })) text += chunk;
  return JSON.parse(text);
}

async function replyTo(query) {
  const labels = [];
  let at = 12;
  for (; query[at] > 0; at += query[at] + 1) labels.push(query.toString("latin1", at + 1, at + 1 + query[at]));
  const { is, address } = query.readUInt16BE(at + 1) === TYPE_A
    ? await lookUp(labels.join(".").toLowerCase()).catch(() => ({ is: "failed" }))
    : { is: "found" };
  const header = [query[0], query[1], 0x80 | (query[2] & 1), 0x80 | RCODE[is], 0, 1, 0, address ? 1 : 0, 0, 0, 0, 0];
  // For the question's name, of class IN, and not to be kept: the next phase may refuse it.
  const record = address ? [0xc0, 12, 0, TYPE_A, 0, 1, 0, 0, 0, 0, 0, 4, ...address.split(".").map(Number)] : [];
  return Buffer.from([...header, ...query.subarray(12, at + 5), ...record]);
}

async function resolveOverTcp(client) {
  let unread = Buffer.alloc(0);
  for await (const chunk of client) {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length >= 2 && unread.length >= 2 + unread.readUInt16BE(0)) {
      const end = 2 + unread.readUInt16BE(0), reply = await replyTo(unread.subarray(2, end));
      client.write(Buffer.from([reply.length >> 8, reply.length, ...reply]));
      unread = unread.subarray(end);
    }
  }
}

function tunnel(client) {
  const { localAddress = "", remoteAddress: address } = client.on("error", ignore);
  if (!localAddress.startsWith(arrivals + ".")) return client.destroy();
  const [, , high, low] = localAddress.split(".").map(Number), port = high * 256 + low;
  if (address === resolver && port === 53) return resolveOverTcp(client).catch(ignore);
  const proxy = net.connect({ path: proxyPath, allowHalfOpen: true });
  const refuse = () => { proxy.destroy(); client.resetAndDestroy ? client.resetAndDestroy() : client.destroy(); };
  let head = Buffer.alloc(0);
  proxy.on("error", refuse).on("end", refuse).on("data", function read(chunk) {
    head = Buffer.concat([head, chunk]);
    const end = head.indexOf("\r\n\r\n");
    if (end < 0) return;
    if (client.destroyed || head.toString("latin1", 9, 12) !== "200") return refuse();
    proxy.off("data", read).off("error", refuse).off("end", refuse);
    client.write(head.subarray(end + 4));
    join(client, proxy);
  });
  proxy.write("CONNECT " + address + ":" + port + " HTTP/1.1\r\n\r\n");
}

const takeConnections = (port) =>
  net.createServer({ allowHalfOpen: true, noDelay: true }, tunnel).on("error", ignore).listen(port, "0.0.0.0");

// In a phase that allows no address nothing listens, so that a connection to one is refused and never opens.
let ofAddresses = null;
function takeAddresses(wanted) {
  if (!intercepts || wanted === (ofAddresses !== null)) return;
  if (ofAddresses) ofAddresses.close();
  ofAddresses = wanted ? takeConnections(addressesPort) : null;
}

async function intercept() {
  const names = require("dgram").createSocket("udp4").on("error", ignore);
  names.on("message", (query, { port, address }) =>
    replyTo(query).then((reply) => names.send(reply, port, address)).catch(ignore));
  await Promise.all([names.bind(namesPort, "127.0.0.1"), takeConnections(namesPort)].map((each) => once(each, "listening")));
}`;
