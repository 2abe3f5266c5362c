// serve-model.mjs TESTING SCRIPT [HOST]: serves a scripted model, and sends its variables to the parent process.
// With HOST, the name by which containers know this network namespace, it listens on all of the namespace's addresses.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

const [testing, script, host] = process.argv.slice(2);
const { startScriptedModel } = await import(testing);
const model = await startScriptedModel({ script: (await import(script)).default });

async function relay() {
  const { hostname, port } = new URL(model.url);
  const server = createServer((client) => pipeline(client, connect(port, hostname), client, () => {}));
  await once(server.listen(0, "0.0.0.0"), "listening");
  return `http://${host}:${server.address().port}`;
}

const url = host ? await relay() : model.url;
const variables = Object.entries(model.env).map(([name, value]) => [name, value.replace(model.url, url)]);
process.on("disconnect", () => process.exit());
process.send(Object.fromEntries(variables));
