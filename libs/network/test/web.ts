import { once } from "node:events";
import { type RequestListener, createServer } from "node:http";
import { type AddressInfo, type Server, type Socket, connect } from "node:net";
import { onTestFinished } from "vitest";
import type { internet } from "../src/proxy/outside.js";

/** Public addresses for the guard to judge. Nothing ever connects to them. */
export const PUBLIC = ["93.184.215.14", "2606:2800:21f:cb07::1"];

/** Gives the port on loopback at which the server listens until the test ends. */
export async function listening(server: Server) {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => undefined)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return (server.address() as AddressInfo).port;
}

export const hello: RequestListener = (request, reply) => reply.end(`hello from ${request.headers.host}`);

/** A web in which every connection leads to the server on loopback, or for port 443 to the secure one. */
export async function fakeWeb(
  server: Server = createServer(hello),
  { names = {} as Record<string, string[]>, secure = server } = {},
) {
  const plainPort = await listening(server);
  const securePort = secure === server ? plainPort : await listening(secure);
  const resolved: string[] = [];
  const connected: string[] = [];
  const outside: typeof internet = {
    async resolve(name) {
      resolved.push(name);
      if (names[name]?.length === 0) throw Object.assign(new Error("unknown"), { code: "ENOTFOUND" });
      return names[name] ?? PUBLIC;
    },
    connect(addresses, port) {
      connected.push(`${addresses.join()} ${port}`);
      return connect({ host: "127.0.0.1", port: port === 443 ? securePort : plainPort, allowHalfOpen: true });
    },
  };
  return { outside, resolved, connected };
}
