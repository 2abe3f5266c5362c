import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";

/** Passes loopback connections on to `target`, until a test cuts them. */
export async function startProxy(target: number) {
  const sockets = new Set<Socket>();
  const proxy = {
    port: 0,
    connections: 0,
    /** While false, what the server sends is lost. */
    passesReplies: () => true,
    /** While true, new connections are closed at once. */
    down: false,
    cut: () => sockets.forEach((socket) => socket.destroy()),
  };
  const server = createServer((client) => {
    proxy.connections += 1;
    if (proxy.down) return void client.destroy();
    const upstream = connect(target, "127.0.0.1");
    client.on("data", (bytes) => upstream.write(bytes));
    upstream.on("data", (bytes) => proxy.passesReplies() && client.write(bytes));
    for (const socket of [client, upstream]) {
      sockets.add(socket);
      socket.on("error", () => {}).on("close", () => (client.end(), upstream.end()));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => (server.close(), proxy.cut()));
  proxy.port = server.address().port;
  return proxy;
}
