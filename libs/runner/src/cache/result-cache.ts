import { randomUUID } from "node:crypto";
import { constants } from "node:fs";
import { cp, mkdir, readdir, readFile, rename, rm, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Gateway, Registry, Services } from "@benchgate/registry";
import { digestOf, ifExists, SCHEMA_VERSION } from "@benchgate/task";
import type { Executor, TrialSpec } from "@benchgate/trial";
import { z } from "zod";
import { keyParts, type KeySources } from "./key.js";

/** What the job's store writes in a trial's folder before the trial runs. */
const JOB_FILES = new Set(["config.json", "lock.json", "build.log"]);

export interface Reuse<T> {
  /** Plain data that the result depends on beside the trial, if it is not the trial's own. */
  also?: unknown;
  /** The folder for the result's logs. */
  dir: string;
  signal: AbortSignal;
  schema: z.ZodType<T>;
  /** Whether a result may be kept. */
  sound(result: T): boolean;
  /** Plain data that only some results depend on. Such a result is reused while this is the same. */
  condition?(result: T): unknown;
  /** Turns a kept result into this run's. */
  reused(result: T): T;
}

const entrySchema = z.object({
  schemaVersion: z.literal(SCHEMA_VERSION),
  /** The run that made it. */
  runId: z.string(),
  condition: z.string(),
  result: z.unknown(),
});
type Entry = z.infer<typeof entrySchema>;

/** Results by the digest of all that they depend on. A fault of the cache only costs the work. */
export class ResultCache {
  readonly #dir: string;
  readonly #sources: KeySources;

  constructor(registry: Registry, services: Services, gateway: Gateway, executor: Executor) {
    this.#sources = { registry, services, gateway, executor };
    this.#dir = join(services.home, "results");
  }

  /** Gives the kept result with its logs, or else does the work and keeps what it gives. */
  async through<T>(spec: TrialSpec, reuse: Reuse<T>, work: () => Promise<T>): Promise<T> {
    const { cache: mode, runId } = spec.settings;
    const entry = await this.#entryOf(spec, reuse.also, reuse.signal);
    if (entry === null) return work();
    const kept = mode === "reuse" ? await this.#take(entry, reuse).catch(() => null) : null;
    if (kept !== null) return reuse.reused(kept);
    const result = await work();
    if (reuse.signal.aborted) return result;
    // A fresh error must not leave an older score to be reused.
    await rm(entry, { recursive: true, force: true }).catch(() => undefined);
    if (!reuse.sound(result)) return result;
    const condition = conditionOf(result, reuse);
    const stored: Entry = { schemaVersion: SCHEMA_VERSION, runId, condition, result };
    await this.#keep(entry, stored, reuse.dir).catch(() => undefined);
    return result;
  }

  /** The run whose result of this trial is kept, if one is. */
  async runThatKept(spec: TrialSpec, signal: AbortSignal): Promise<string | undefined> {
    const entry = await this.#entryOf(spec, null, signal);
    return entry === null ? undefined : (await readEntry(entry).catch(() => null))?.runId;
  }

  async #entryOf(spec: TrialSpec, also: unknown, signal: AbortSignal): Promise<string | null> {
    if (!spec.settings.cache) return null;
    const parts = await keyParts(spec, this.#sources, { signal, onLog: () => undefined }).catch(() => null);
    return parts && join(this.#dir, digestOf([parts, also ?? null]));
  }

  async #take<T>(entry: string, reuse: Reuse<T>): Promise<T | null> {
    const { dir, schema } = reuse;
    const stored = await readEntry(entry);
    const result = schema.parse(stored.result);
    if (stored.condition !== conditionOf(result, reuse)) return null;
    try {
      await copyLogs(join(entry, "logs"), dir);
    } catch (error) {
      for (const name of await logsIn(dir)) await rm(join(dir, name), { recursive: true, force: true });
      throw error;
    }
    // `prune` goes by the last use.
    await utimes(entry, new Date(), new Date()).catch(() => undefined);
    return result;
  }

  async #keep(entry: string, stored: Entry, dir: string): Promise<void> {
    const draft = `${entry}.${randomUUID()}.tmp`;
    try {
      await mkdir(join(draft, "logs"), { recursive: true });
      await copyLogs(dir, join(draft, "logs"));
      await writeFile(join(draft, "result.json"), JSON.stringify(stored));
      await rename(draft, entry);
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  }
}

async function readEntry(entry: string): Promise<Entry> {
  return entrySchema.parse(JSON.parse(await readFile(join(entry, "result.json"), "utf8")));
}

function conditionOf<T>(result: T, reuse: Reuse<T>): string {
  return digestOf(reuse.condition?.(result) ?? null);
}

async function logsIn(dir: string): Promise<string[]> {
  return ((await ifExists(readdir(dir))) ?? []).filter((name) => !JOB_FILES.has(name));
}

async function copyLogs(from: string, to: string): Promise<void> {
  for (const name of await logsIn(from))
    await cp(join(from, name), join(to, name), { recursive: true, mode: constants.COPYFILE_FICLONE });
}
