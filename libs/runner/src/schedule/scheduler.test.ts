import { setTimeout as sleep } from "node:timers/promises";
import { configSchema } from "@benchgate/config";
import { defaultRetry } from "@benchgate/trial";
import { expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { aTrial } from "#test/results";
import { Scheduler } from "./scheduler.js";

/** Runs four batches of two trials at once, in one run. Every other batch is an audit's. */
async function overlapping(settings, cpus = null) {
  const config = configSchema.parse(settings);
  const seen = { running: 0, most: 0, finished: 0, notices: [] };
  async function run() {
    seen.most = Math.max(seen.most, ++seen.running);
    await sleep(20);
    seen.running -= 1;
    return aTrial();
  }
  const dir = tempFolder();
  const registry = { get: async () => ({ machine: async () => ({ cpus: 4, memoryMb: 1024, folders: [] }) }) };
  const scheduler = new Scheduler({ run, images: async () => [] }, registry, { home: dir, env: {} }, {});
  const task = { environment: { limits: { cpus, memoryMb: null } }, verifier: {}, steps: [] };
  const spec = { identity: aTrial(), reading: { dir, task }, settings: { config, variables: [] } };
  const batch = {
    ...{ config, dir, sandbox: "local", retry: defaultRetry(config), signal: new AbortController().signal },
    onEvent: ({ message }) => seen.notices.push(message),
    begin: async () => dir,
    finish: async () => void (seen.finished += 1),
  };
  const halts = await Promise.all(
    [undefined, {}, undefined, {}].map((script) => scheduler.runAll([spec, spec], { ...batch, script })),
  );
  return { ...seen, halts: halts.map((halt) => halt?.kind) };
}

it("gives all batches of a run one number of slots", async () => {
  expect(await overlapping({ concurrency: 3 })).toMatchObject({ most: 3, finished: 8, notices: [] });
});

it("gives them the machine's CPUs together, and says so once", async () => {
  expect(await overlapping({ concurrency: 8 }, 2)).toMatchObject({
    most: 2,
    finished: 8,
    notices: [expect.stringContaining("4 CPUs")],
  });
});

it("starts no trial of any batch on a disk that is too full", async () => {
  expect(await overlapping({ capacity: { minFreeDiskMb: 1e12 } })).toMatchObject({
    finished: 0,
    halts: Array(4).fill("disk-full"),
  });
});
