import { FORWARDER_TITLE } from "@benchgate/registry";
import { INTERCEPTION_SCRIPT } from "./interception-script.js";

export interface Plan {
  /** The socket on which the forwarder talks to us. Each connection to it begins with a line of JSON. */
  control: string;
  /** Loopback ports of the sandbox, or 0 for any that is free, and the socket there that each leads to. */
  routes: { port: number; path: string }[];
  /** Names of side services. */
  neighbours: readonly string[];
  /** The proxy's socket, for what the sandbox intercepts. */
  proxyPath?: string;
}

/**
 * Runs in the sandbox, with a `Plan` as its argument. It prints one line: its ports, or why it cannot work. From then
 * on only a signal ends it. Its title hides it from a task that ends every process named `node`.
 *
 * Its first connection to `control` lasts as long as it lives, and brings it the proxy's questions. It answers each
 * on a new connection, which it joins to the host in question if that lies on the sandbox's own networks. A question
 * with no host only asks whether it lives.
 */
export const FORWARDER_SCRIPT = String.raw`
const net = require("net"), os = require("os"), fs = require("fs"), { once } = require("events");
const { control, routes, neighbours, proxyPath } = JSON.parse(process.argv[1]);
process.title = "${FORWARDER_TITLE}";

function join(one, other) {
  one.on("error", () => other.destroy()).pipe(other);
  other.on("error", () => one.destroy()).pipe(one);
}

function say(message) {
  const socket = net.connect({ path: control, allowHalfOpen: true });
  socket.write(JSON.stringify(message) + "\n");
  return socket;
}

async function open({ port, path }) {
  const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (client) =>
    join(client, net.connect({ path, allowHalfOpen: true })));
  await once(server.listen(port, "127.0.0.1"), "listening");
  return server.address().port;
}

async function listedFor(host) {
  const lines = (await fs.promises.readFile("/etc/hosts", "utf8")).toLowerCase().split("\n");
  const listed = lines.map((line) => line.split("#")[0].trim().split(/\s+/))
    .filter(([address, ...names]) => net.isIP(address) && names.includes(host)).map(([address]) => address);
  if (listed.length > 0) return listed;
  return host === os.hostname().toLowerCase() || /(^|\.)localhost$/.test(host) ? ["127.0.0.1"] : [];
}

async function addressesOf(host) {
  const listed = net.isIP(host) ? [host] : await listedFor(host);
  if (listed.length > 0 || !neighbours.includes(host)) return listed;
  return (await require("dns").promises.lookup(host, { all: true })).map(({ address }) => address);
}

function isNear(address) {
  const near = new net.BlockList(), family = (each) => "ipv" + net.isIP(each);
  const ranges = Object.values(os.networkInterfaces()).flat().map(({ cidr }) => cidr);
  for (const range of ["127.0.0.0/8", "0.0.0.0/32", "::/127", ...ranges]) {
    const [first, length] = range.split("/");
    near.addSubnet(first, Number(length), family(first));
  }
  return near.check(address, family(address));
}

async function answer({ id, host, port }) {
  if (host === undefined) return say({ id, is: "closed" }).end().resume();
  const addresses = await addressesOf(host).catch(() => []);
  const near = addresses.filter(isNear);
  for (const address of near) {
    const server = net.connect({ host: address, port, allowHalfOpen: true, noDelay: true });
    if (await once(server, "connect").catch(() => null)) return join(server, say({ id, is: "connected" }));
  }
  say(near.length > 0 ? { id, is: "closed" } : { id, is: "outside", addresses: addresses.slice(0, 16) }).end().resume();
}
${INTERCEPTION_SCRIPT}

async function start() {
  const main = say({ is: "main" }).on("end", () => process.exit());
  await once(main, "connect");
  let unread = "";
  main.on("data", (chunk) => {
    const lines = (unread + chunk).split("\n");
    unread = lines.pop();
    for (const message of lines.map((line) => JSON.parse(line)))
      "takesAddresses" in message ? takeAddresses(message.takesAddresses) : answer(message);
  });
  if (intercepts) await intercept();
  return Promise.all(routes.map(open));
}

start().then(
  (ports) => { process.on("uncaughtException", () => {}); console.log(JSON.stringify(ports)); },
  (error) => { console.log(error.message); process.exit(1); },
);`;
