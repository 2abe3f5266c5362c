// Serves on each of the addresses: HTTP on port 80, an echo on port 7 of TCP and UDP, and DNS on port 53.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer as createWebServer } from "node:http";
import { createServer, isIP } from "node:net";
import { registry } from "./registry.mjs";

const { addresses, names, log } = JSON.parse(process.argv[2]);
const note = (address, what) => appendFileSync(log, `${address} ${what}\n`);

function web(request, response) {
  const address = request.socket.localAddress.replace("::ffff:", "");
  const { pathname, searchParams } = new URL(request.url, "http://fake");
  note(address, `http ${pathname}`);
  if (pathname.startsWith("/v2/")) return registry(pathname, response);
  const location = searchParams.get("redirect");
  response.writeHead(
    location ? 302 : Number(searchParams.get("status") ?? 200),
    location ? { location } : {},
  );
  response.end(`hello from ${address}\n`);
}

function answer(query) {
  const labels = [];
  let at = 12;
  for (; query[at] > 0; at += query[at] + 1)
    labels.push(query.toString("latin1", at + 1, at + 1 + query[at]));
  const address = names[labels.join(".").toLowerCase()];
  const found = address !== undefined && query.readUInt16BE(at + 1) === 1;
  const header = [query[0], query[1], 0x81, address ? 0x80 : 0x83, 0, 1, 0, Number(found), 0, 0, 0, 0];
  const record = found ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, ...address.split(".").map(Number)] : [];
  return Buffer.from([...header, ...query.subarray(12, at + 5), ...record]);
}

function datagrams(address, port, reply) {
  const socket = createSocket(isIP(address) === 4 ? "udp4" : "udp6");
  socket.on("message", (bytes, from) => {
    note(address, `udp ${port}`);
    socket.send(reply(bytes), from.port, from.address, () => undefined);
  });
  return socket.bind(port, address);
}

const servers = [
  createWebServer(web).listen(80),
  createServer((socket) => {
    note(socket.localAddress?.replace("::ffff:", ""), "tcp 7");
    socket.on("error", () => undefined).pipe(socket);
  }).listen(7),
  ...addresses.flatMap((address) => [
    datagrams(address, 7, (bytes) => bytes),
    datagrams(address, 53, answer),
  ]),
];
await Promise.all(servers.map((server) => once(server, "listening")));
console.log("ready");
process.stdin.resume().on("end", () => process.exit());
