import type { Socket } from "node:net";
import type { Sandbox } from "@benchgate/registry";
import { infrastructureError, isBenchgateError } from "@benchgate/task";
import { type Plan, FORWARDER_SCRIPT } from "./forwarder-script.js";
import type { Restart } from "./restarts.js";
import { SocketMount } from "./socket-mount.js";

/** Starts a sandbox's forwarder, and writes the ports that it took into the plan, so that a restart keeps them. */
export async function startForwarder(sockets: SocketMount, sandbox: Sandbox, plan: Plan): Promise<Restart> {
  const proxied = plan.proxyPath !== undefined;
  const started = await sockets.start(sandbox, FORWARDER_SCRIPT, plan).catch((error: unknown) => {
    if (!isBenchgateError(error) || error.kind !== "node-unavailable") throw error;
    throw infrastructureError(error.kind, `${error.message} ${otherWay(proxied)}`, error);
  });
  if ("problem" in started) throw unreachable(started.problem, proxied);
  for (const [index, route] of plan.routes.entries()) route.port = started.ports[index] ?? route.port;
  return async () => "ports" in (await started.again());
}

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
  const message = `Side services cannot reach the proxy: ${started.problem}. Run again.`;
  throw infrastructureError("channel-unavailable", message);
}

export function unreachable(why: string, proxied: boolean): Error {
  const cause = `The sandbox cannot reach benchgate through a mounted socket (${why}).`;
  const fix = "That needs an engine on this Linux machine: not a remote one, nor Docker Desktop.";
  return infrastructureError("channel-unavailable", `${cause} ${fix} ${otherWay(proxied)}`);
}

function otherWay(proxied: boolean): string {
  const pass = "set passCredentials to give a model agent its keys directly";
  return proxied
    ? `Otherwise keep to "public" or "no-network" for the whole trial, and ${pass}.`
    : `Otherwise ${pass}.`;
}
