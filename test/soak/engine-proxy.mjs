import { once } from "node:events";
import { connect, createServer } from "node:net";
import Docker from "dockerode";

const REFUSAL = '{"message":"injected fault"}';

/**
 * A socket in front of the real engine. `onCall` gets each request's first line, and may return a fault:
 * `refuse` (a 500), `drop` (the connection, before the engine hears), or `cut` (the engine's reply).
 */
export async function startEngineProxy(path, onCall) {
  const sockets = new Set();
  const containers = new Set();
  const server = createServer({ allowHalfOpen: true }, (client) => {
    const engine = connect({ path: process.env.DOCKER_HOST.replace("unix://", ""), allowHalfOpen: true });
    for (const socket of [client, engine]) sockets.add(socket.on("error", () => undefined));
    let fault;
    client.on("data", (chunk) => {
      const line = /^([A-Z]+ \/\S*) HTTP/.exec(chunk.toString("latin1", 0, 2000))?.[1];
      const started = /containers\/(\w+)\/start/.exec(line)?.[1];
      if (started) containers.add(started);
      if (line) fault = onCall(line);
      if (fault === "drop") client.destroy();
      else if (fault !== "refuse") engine.write(chunk);
      else if (line)
        client.end(
          `HTTP/1.1 500 X\r\nConnection: close\r\nContent-Length: ${REFUSAL.length}\r\n\r\n${REFUSAL}`,
        );
    });
    client.on("end", () => engine.end()).on("close", () => engine.destroy());
    engine.on("data", (chunk) => {
      if (fault === "cut") client.write(chunk.subarray(0, chunk.length / 2), () => client.destroy());
      else if (!client.write(chunk)) {
        engine.pause();
        client.once("drain", () => engine.resume());
      }
    });
    engine.on("end", () => client.end());
  });
  await once(server.listen(path), "listening");
  const each = (act) => Promise.allSettled([...containers].map((id) => act(new Docker().getContainer(id))));
  return {
    address: `unix://${path}`,
    dropConnections: () => sockets.forEach((socket) => socket.destroy()),
    /** True if there was one to kill. */
    killContainers: async () =>
      (await each((container) => container.kill())).some(({ status }) => status === "fulfilled"),
    async close() {
      server.close();
      this.dropConnections();
      await each((container) => container.remove({ force: true }));
    },
  };
}
