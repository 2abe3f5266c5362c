import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import type { Benchmark } from "@benchgate/registry";
import { describeFinding } from "@benchgate/task";
import {
  createPart,
  pluginCase,
  UNDER_TEST,
  type PluginCase,
  type PluginSubject,
  type Workbench,
} from "./case.js";
import { rewardOf } from "./trials.js";

export interface AdapterSubject extends Omit<PluginSubject, "task"> {
  /** As `--source`. */
  source?: string;
}

/** How many instances the cases convert. */
const SAMPLE = 3;

async function open(subject: AdapterSubject): Promise<Benchmark> {
  const source = subject.source === undefined ? null : resolve(subject.source);
  return (await createPart("adapters", subject)).open(source, new AbortController().signal);
}

/** The folder with the first instances as tasks. */
async function converted(subject: AdapterSubject, bench: Workbench, limit: number): Promise<string> {
  const { benchgate, config } = await bench.harness("adapters", await createPart("adapters", subject));
  const output = join(bench.folder, "tasks");
  const { source } = subject;
  const { tasks } = await benchgate.convert({ adapter: UNDER_TEST, source, output, limit, config });
  const errors = tasks.flatMap(({ error }) => error?.message ?? []);
  assert.deepEqual(errors, []);
  return output;
}

/** What every adapter must do. */
export const adapterConformance: readonly PluginCase<AdapterSubject>[] = [
  pluginCase("has a version, and lists each instance once, in a stable order", async (subject) => {
    const [first, second] = [await open(subject), await open(subject)];
    assert.match(first.version, /\S/);
    assert.ok(first.instances.length > 0, "It lists no instance.");
    assert.equal(new Set(first.instances).size, first.instances.length, "An instance is listed twice.");
    assert.deepEqual([second.version, second.instances], [first.version, first.instances]);
  }),

  pluginCase("gives the same files each time, in whatever order it is asked", async (subject) => {
    const [first, second] = [await open(subject), await open(subject)];
    const sample = first.instances.slice(0, SAMPLE);
    const files = new Map<string, unknown>();
    for (const id of sample) files.set(id, await first.convert(id));
    for (const id of sample.toReversed()) assert.deepEqual(await second.convert(id), files.get(id));
  }),

  pluginCase("refuses an instance that it does not have", async (subject) => {
    const benchmark = await open(subject);
    await assert.rejects(async () => benchmark.convert("no-such-instance"));
  }),

  pluginCase("writes tasks in which check finds no error", async (subject, bench) => {
    const paths = [await converted(subject, bench, SAMPLE)];
    const { benchgate, config } = await bench.harness("adapters", await createPart("adapters", subject));
    const findings = (await benchgate.check({ paths, config })).tasks.flatMap((task) => task.findings);
    assert.deepEqual(findings.filter(({ severity }) => severity === "error").map(describeFinding), []);
  }),

  pluginCase("writes a task in which no work scores less than its solution", async (subject, bench) => {
    const path = await converted(subject, bench, 1);
    const adapter = await createPart("adapters", subject);
    const idle = rewardOf((await bench.trials("adapters", adapter, { path, agent: "nop" }))[0]);
    const [solved] = await bench.trials("adapters", adapter, { path, agent: "oracle" });
    const best =
      solved?.error?.kind === "solution-missing" || solved?.status === "skipped" ? 1 : rewardOf(solved);
    assert.ok(idle < best, `No work scores ${idle}, and the solution ${best}.`);
  }),
];
