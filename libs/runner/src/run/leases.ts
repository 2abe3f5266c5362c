import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Lock, Registry, Services } from "@benchgate/registry";
import { ifExists, messageOf, SCHEMA_VERSION, writeJsonAtomic } from "@benchgate/task";
import { z } from "zod";
import type { CallControl } from "../control.js";

const LEASE_TIMEOUT_SEC = 30;
const PRUNE_TIMEOUT_SEC = 3600;
const PROVIDER_FILE = "provider.json";

const providerSchema = z.object({ name: z.string(), options: z.unknown().optional() });

/** One live run's claim on its sandboxes and its scratch folder. */
export interface Lease {
  runId: string;
  scratchDir: string;
  /** Call it before the first sandbox starts, so that a later run can remove them if this one is killed. */
  recordProvider(provider: z.infer<typeof providerSchema>): Promise<void>;
  /** Removes what the run left. What cannot be removed is a notice, and a later run tries again. */
  end(): Promise<void>;
}

/**
 * A live run holds a lock on `live/<run id>.lock`, and keeps what is temporary in `live/<run id>/`.
 * A lock that is free belongs to a dead run, whose sandboxes and files anyone may remove.
 */
export class Leases {
  readonly #dir: string;
  readonly #pruneLock: string;

  constructor(
    private readonly services: Services,
    private readonly registry: Registry,
  ) {
    this.#dir = join(services.home, "live");
    this.#pruneLock = join(services.home, "locks", "prune.lock");
  }

  /** While a lease is held, dead runs are cleaned up. */
  async take(runId: string, { signal, onEvent }: CallControl): Promise<Lease> {
    const [path, scratchDir] = [this.#lockFile(runId), join(this.#dir, runId)];
    const request = { path, purpose: `run ${runId}`, timeoutSec: LEASE_TIMEOUT_SEC, signal };
    const lock = await this.services.locks.acquire(request);
    try {
      // A prune that began before this lease has not seen it.
      if (existsSync(this.#pruneLock)) await this.withNoneStarting(signal, () => Promise.resolve());
      // A resumed job has the id of a run that may have been killed.
      await this.#clear(runId);
      await mkdir(scratchDir);
    } catch (error) {
      await lock.release();
      throw error;
    }
    const swept = this.sweep().catch((error: unknown) => [
      `Earlier runs could not be cleaned up: ${messageOf(error)}`,
    ]);
    return {
      runId,
      scratchDir,
      recordProvider: (provider) =>
        writeJsonAtomic(join(scratchDir, PROVIDER_FILE), { schemaVersion: SCHEMA_VERSION, ...provider }),
      end: async () => {
        for (const message of [...(await swept), await this.#end(runId, lock)])
          if (message !== null) onEvent({ type: "notice", message });
      },
    };
  }

  /** Removes all that a run left, and frees its lease. If that fails, it says why, and a later run tries again. */
  async #end(runId: string, lock: Lock): Promise<string | null> {
    try {
      await this.#clear(runId);
      await rm(this.#lockFile(runId), { force: true });
      return null;
    } catch (error) {
      return `What run ${runId} left could not be removed. The next run tries again. ${messageOf(error)}`;
    } finally {
      await lock.release();
    }
  }

  /** Ends every dead run, and says what could not be removed. */
  async sweep(): Promise<string[]> {
    const problems: string[] = [];
    for (const runId of await this.#runIds()) {
      const lock = await this.#tryLock(runId);
      const problem = lock && (await this.#end(runId, lock));
      if (problem) problems.push(problem);
    }
    return problems;
  }

  /** The ids of the runs that are under way. */
  async live(): Promise<string[]> {
    const live: string[] = [];
    for (const runId of await this.#runIds()) {
      const lock = await this.#tryLock(runId);
      if (lock) await lock.release();
      else live.push(runId);
    }
    return live;
  }

  /** Runs that take their lease meanwhile wait for `work` to end. */
  async withNoneStarting<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const path = this.#pruneLock;
    const request = { path, purpose: "prune", timeoutSec: PRUNE_TIMEOUT_SEC, signal };
    const lock = await this.services.locks.acquire(request);
    try {
      return await work();
    } finally {
      await rm(path, { force: true }).finally(() => lock.release());
    }
  }

  async #runIds(): Promise<string[]> {
    const names = (await ifExists(readdir(this.#dir))) ?? [];
    return names.flatMap((name) => /^(.+)\.lock$/.exec(name)?.[1] ?? []);
  }

  #tryLock(runId: string): Promise<Lock | null> {
    return this.services.locks.tryAcquire(this.#lockFile(runId), `clean-up of run ${runId}`);
  }

  async #clear(runId: string): Promise<void> {
    const recorded = await ifExists(readFile(join(this.#dir, runId, PROVIDER_FILE), "utf8"));
    if (recorded !== null) {
      const { name, options } = providerSchema.parse(JSON.parse(recorded));
      await (await this.registry.get("sandboxes", name, options)).removeRun(runId);
    }
    await rm(join(this.#dir, runId), { recursive: true, force: true });
  }

  #lockFile(runId: string): string {
    return join(this.#dir, `${runId}.lock`);
  }
}
