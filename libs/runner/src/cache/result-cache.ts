import { randomUUID } from "node:crypto";
import { constants } from "node:fs";
import { cp, mkdir, readdir, readFile, rename, rm, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { digestOf, ifExists, SCHEMA_VERSION } from "@benchgate/task";
import { z } from "zod";
import type { TrialSpec } from "../trial/spec.js";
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
  /** Turns a kept result into this run's. */
  reused(result: T): T;
}

/** Results by the digest of all that they depend on. A fault of the cache only costs the work. */
export class ResultCache {
  readonly #dir: string;

  constructor(private readonly sources: KeySources) {
    this.#dir = join(sources.services.home, "results");
  }

  /** Gives the kept result with its logs, or else does the work and keeps what it gives. */
  async through<T>(spec: TrialSpec, reuse: Reuse<T>, work: () => Promise<T>): Promise<T> {
    const mode = spec.settings.cache;
    const control = { signal: reuse.signal, onLog: () => undefined };
    const parts = mode && (await keyParts(spec, this.sources, control).catch(() => null));
    if (!parts) return work();
    const entry = join(this.#dir, digestOf([parts, reuse.also ?? null]));
    const kept = mode === "reuse" ? await this.#take(entry, reuse).catch(() => null) : null;
    if (kept !== null) return reuse.reused(kept);
    const result = await work();
    if (reuse.signal.aborted) return result;
    // A fresh error must not leave an older score to be reused.
    await rm(entry, { recursive: true, force: true }).catch(() => undefined);
    if (reuse.sound(result)) await this.#keep(entry, result, reuse.dir).catch(() => undefined);
    return result;
  }

  async #take<T>(entry: string, { dir, schema }: Reuse<T>): Promise<T> {
    const stored: unknown = JSON.parse(await readFile(join(entry, "result.json"), "utf8"));
    const { result } = z.object({ schemaVersion: z.literal(SCHEMA_VERSION), result: schema }).parse(stored);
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

  async #keep(entry: string, result: unknown, dir: string): Promise<void> {
    const draft = `${entry}.${randomUUID()}.tmp`;
    try {
      await mkdir(join(draft, "logs"), { recursive: true });
      await copyLogs(dir, join(draft, "logs"));
      await writeFile(join(draft, "result.json"), JSON.stringify({ schemaVersion: SCHEMA_VERSION, result }));
      await rename(draft, entry);
    } finally {
      await rm(draft, { recursive: true, force: true });
    }
  }
}

async function logsIn(dir: string): Promise<string[]> {
  return ((await ifExists(readdir(dir))) ?? []).filter((name) => !JOB_FILES.has(name));
}

async function copyLogs(from: string, to: string): Promise<void> {
  for (const name of await logsIn(from))
    await cp(join(from, name), join(to, name), { recursive: true, mode: constants.COPYFILE_FICLONE });
}
