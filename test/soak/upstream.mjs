import { once } from "node:events";
import { connect, createServer } from "node:net";

/**
 * The way from the gateway to the model. `onConnection` may return a fault: `drop` (at once), `cut` (halfway through
 * the reply), or `garble` (a reply that is not HTTP).
 */
export async function startUpstream(modelUrl, onConnection) {
  const server = createServer((client) => {
    const fault = onConnection();
    const model = connect(Number(new URL(modelUrl).port), "127.0.0.1");
    for (const socket of [client, model])
      socket
        .on("error", () => undefined)
        .on("close", () => [client, model].forEach((each) => each.destroySoon()));
    if (fault === "drop") return void client.destroy();
    client.pipe(model);
    if (!fault) return void model.pipe(client);
    model.once("data", (chunk) =>
      client.end(fault === "cut" ? chunk.subarray(0, chunk.length * 0.7) : "\0\0\0\r\n\r\n"),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    inPlaceIn: (env) =>
      Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value.replace(modelUrl, url)])),
    close: () => server.close(),
  };
}
