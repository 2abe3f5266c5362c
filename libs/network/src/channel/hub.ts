import type { Socket } from "node:net";
import type { Sandbox } from "@benchgate/registry";
import { infrastructureError } from "@benchgate/task";
import type { SocketMount } from "./socket-mount.js";

/** Unlike the channel's forwarder, it listens on every address of its sandbox, and offers only the proxy. */
const RELAY = `
const net = require("net"), { port, path } = JSON.parse(process.argv[1]);
net.createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
  const host = net.connect({ path, allowHalfOpen: true });
  client.on("error", () => host.destroy()).pipe(host);
  host.on("error", () => client.destroy()).pipe(client);
}).on("error", () => {}).listen(port, "0.0.0.0", () => console.log(JSON.stringify([port])));`;

/** Leads a port of one sandbox to the proxy, for the side services on its networks. */
export async function startHub(
  sockets: SocketMount,
  sandbox: Sandbox,
  port: number,
  accept: (connection: Socket) => void,
): Promise<void> {
  const started = await sockets.start(sandbox, RELAY, { port, path: await sockets.listen(accept) });
  if ("ports" in started) return;
  throw infrastructureError(
    "channel-unavailable",
    `Side services cannot reach the proxy: ${started.problem}. Run again.`,
  );
}
