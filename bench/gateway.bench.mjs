import { fork } from "node:child_process";
import { on, once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { compare, quantile } from "./measure.mjs";

const STREAMS = 32;
const WARM_UPS = 2;
const ROUNDS = 9;
const SAMPLES = 9;
const FLOOD_MIB = 128;
const MODEL = "claude-opus-4-6";
const PACED = { events: 60, pauseMs: 40, padding: 0 };
/** Each event is about 8 KiB. */
const flood = (mib) => ({ events: (mib * 128) / STREAMS, pauseMs: 0, padding: 8050 });
const root = join(import.meta.dirname, "..");

async function bundleInto(folder) {
  const outfile = join(folder, "gateway.mjs");
  const contents = `export { createGateway } from "./libs/gateway/src/gateway.ts";
    export { createLocks } from "./libs/git-runner/src/locks/locks.ts";`;
  const options = { bundle: true, format: "esm", platform: "node", packages: "external" };
  await build({
    ...options,
    stdin: { contents, resolveDir: root },
    outfile,
    tsconfig: join(root, "tsconfig.base.json"),
  });
  return pathToFileURL(outfile).href;
}

async function stream({ url, token }, metadata, onText) {
  const body = JSON.stringify({ model: MODEL, max_tokens: 1000, stream: true, messages: [], metadata });
  const asked = request(`${url}/v1/messages`, { method: "POST", headers: { "x-api-key": token } });
  const [response] = await once(asked.end(body), "response");
  let tail = "";
  response.setEncoding("latin1").on("data", (text) => {
    onText?.(text);
    tail = (tail + text.slice(-100)).slice(-100);
  });
  await once(response, "end");
  if (!tail.includes("message_stop")) throw new Error(`A stream ended early: ${tail}`);
}

const allStreams = (...args) => Promise.all(Array.from({ length: STREAMS }, () => stream(...args)));

/** The median time from the provider's write of a chunk to the client's read, in microseconds. */
async function delayThrough(peer) {
  const delays = [];
  await allStreams(peer, PACED, (text) => {
    const now = process.hrtime.bigint();
    for (const [, sent] of text.matchAll(/@(\d+)@/g)) delays.push(Number(now - BigInt(sent)) / 1000);
  });
  return quantile(delays, 0.5);
}

async function compareDelay(provider, proxies) {
  const added = Object.fromEntries(Object.keys(proxies).map((name) => [name, []]));
  for (let round = -WARM_UPS; round < ROUNDS; round++) {
    // All routes run together, so that whatever else the machine does falls on them alike.
    const [direct, ...delays] = await Promise.all([provider, ...Object.values(proxies)].map(delayThrough));
    if (round >= 0) Object.values(added).forEach((samples, index) => samples.push(delays[index] - direct));
  }
  if (Object.values(added).some((delays) => quantile(delays, 0.5) <= 0)) {
    console.log("The machine is too busy to measure the gateway's delay: MISSED\n");
    return false;
  }
  return compare(`Delay added to a chunk, ${STREAMS} streams at once`, added, { atMost: 2, unit: "µs" });
}

/** Asks for the gateway's memory each time another share of `mib` has come through, while all streams are open. */
async function memoryDuring(gateway, mib) {
  const reports = on(gateway.child, "message");
  let [bytes, asked] = [0, 0];
  await allStreams(gateway, flood(mib), (text) => {
    bytes += text.length;
    if (asked < SAMPLES && bytes > ((asked + 1) * mib * 2 ** 20) / (SAMPLES + 3)) {
      asked++;
      gateway.child.send("report");
    }
  });
  const samples = [];
  for await (const [report] of reports) if (samples.push(report) === asked) return samples;
}

/** Resident memory also holds garbage, and moves by a quarter with when V8 collects it. So it is only shown. */
async function compareMemory(gateway) {
  const [live, peaks] = [[], []];
  for (const mib of [FLOOD_MIB, FLOOD_MIB * 10]) {
    const samples = await memoryDuring(gateway, mib);
    live.unshift([`streaming ${mib} MiB`, samples.map(({ liveMiB }) => liveMiB)]);
    peaks.push(`${samples.at(-1).peakMiB.toFixed(0)} MiB with ${mib} MiB`);
  }
  const title = `The gateway's live memory, ${STREAMS} streams at once (peak resident: ${peaks.join(", ")})`;
  return compare(title, Object.fromEntries(live), { atMost: 1.25, unit: "MiB" });
}

export default async function gateway() {
  mkdirSync(join(root, "tmp"), { recursive: true });
  const home = mkdtempSync(join(root, "tmp", "gateway-bench-"));
  const children = [];
  async function start(role, settings = {}) {
    const env = { PATH: process.env.PATH };
    const child = fork(join(import.meta.dirname, "gateway-peer.mjs"), [role, JSON.stringify(settings)], {
      env,
      execArgv: ["--expose-gc"],
    });
    children.push(child);
    const [address] = await Promise.race([once(child, "message"), once(child, "exit")]);
    if (!address?.url) throw new Error(`The ${role} did not start.`);
    return { child, ...address };
  }
  try {
    const provider = await start("provider");
    const settings = { provider: provider.url, bundle: await bundleInto(home), home, model: MODEL };
    const proxies = {
      gateway: await start("gateway", settings),
      "bare pipe proxy": await start("pipe", settings),
    };
    const quick = await compareDelay(provider, proxies);
    return (await compareMemory(proxies.gateway)) && quick;
  } finally {
    for (const child of children) child.kill();
    rmSync(home, { recursive: true, force: true });
  }
}
