import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import type { CallControl, Run, Runs } from "@benchgate/runner";
import { LEDGER_FILE } from "@benchgate/store";
import { getOrAdd, messageOf, type TaskReading } from "@benchgate/task";
import { diskShortage, type RunSettings } from "@benchgate/trial";
import { bundlesOf, type Plan, type UploadedTask, type TrialWork } from "../shared/protocol.js";
import type { Blobs } from "../store/blobs.js";
import type { Store } from "../store/store.js";

/**
 * A client's run on this worker. It has a lease and a run id of its own, so that its clean-up spares the sandboxes of
 * other workers on the same engine.
 */
export class WorkerRun {
  /** The plan's settings, with this machine's paths. */
  readonly settings: RunSettings;
  readonly #byAccess = new Map<string, RunSettings>();
  readonly #unpacked = new Map<string, Promise<unknown>>();
  #prepared: Promise<unknown> | undefined;

  constructor(
    private readonly run: Run,
    private readonly plan: Plan,
    private readonly bundles: Blobs,
    private readonly allowed: readonly string[],
  ) {
    const { variables, config, foreign, cache } = plan.settings;
    this.settings = {
      foreign,
      cache,
      config: { ...config, passCredentials: false },
      runId: run.id,
      scratchDir: run.scratchDir,
      repositoryRoot: join(run.scratchDir, "images"),
      ledger: join(run.scratchDir, LEDGER_FILE),
      variables: this.#offered(variables),
    };
  }

  /** One object for all trials with the same access, by which the executor shares their images. */
  settingsFor({ foreign, variables }: TrialWork["access"]): RunSettings {
    const key = JSON.stringify([foreign, variables]);
    const offered = this.#offered(variables);
    return getOrAdd(this.#byAccess, key, () => ({ ...this.settings, foreign, variables: offered }));
  }

  #offered(variables: RunSettings["variables"]): string[] {
    return this.allowed.filter((name) => variables === "all" || variables.includes(name));
  }

  /** Rejects if the provider or the verifier does not work here, or the disk is nearly full. */
  async prepare(): Promise<void> {
    const shortage = diskShortage([this.run.scratchDir], this.settings.config.capacity.minFreeDiskMb);
    if (shortage) throw shortage;
    this.#prepared ??= this.run.prepare({ ...this.settings.config, sandbox: this.plan.requirements.sandbox });
    await this.#prepared.catch((error: unknown) => {
      this.probeAgain();
      throw error;
    });
  }

  /** Has the next trial probe the provider again, so that a worker whose engine has died does not fail the whole queue. */
  probeAgain(): void {
    this.#prepared = undefined;
  }

  /** The task with this machine's paths, and the base images' files. `clientDir` is where the client has it. */
  async task(digest: string): Promise<{ reading: TaskReading; clientDir: string }> {
    for (const image of this.plan.images)
      await this.#unpack(image, join(this.settings.repositoryRoot, image));
    const { bundle, reading } = await this.#once(digest, () => this.bundles.getJson<UploadedTask>(digest));
    const dir = join(this.run.scratchDir, "tasks", bundle, basename(reading.dir));
    await this.#unpack(bundle, dir);
    return {
      clientDir: reading.dir,
      reading: { ...reading, dir, task: reading.task && { ...reading.task, dir } },
    };
  }

  async submission({ bundle, file = "" }: NonNullable<TrialWork["submission"]>): Promise<string> {
    const dir = join(this.run.scratchDir, "submissions", bundle);
    await this.#unpack(bundle, dir);
    return join(dir, basename(file));
  }

  #unpack(bundle: string, dir: string): Promise<void> {
    return this.#once(dir, () =>
      this.bundles.unpack(bundle, this.run.scratchDir, async () => {
        await rm(dir, { recursive: true, force: true });
        return dir;
      }),
    );
  }

  async #once<T>(key: string, make: () => Promise<T>): Promise<T> {
    const made = getOrAdd(this.#unpacked, key, make) as Promise<T>;
    try {
      return await made;
    } catch (error) {
      this.#unpacked.delete(key);
      throw error;
    }
  }
}

interface OpenRun {
  run: Promise<WorkerRun>;
  users: number;
  timer?: NodeJS.Timeout;
  end(): void;
}

/** The runs that a worker has trials of. Each is cleaned up once it has had none for `idleMs`. */
export class WorkerRuns {
  readonly #open = new Map<string, OpenRun>();
  readonly #endings = new Set<Promise<unknown>>();

  constructor(
    private readonly runs: Runs,
    private readonly control: CallControl,
    private readonly store: Store,
    private readonly allowed: readonly string[],
    private readonly idleMs: number,
  ) {}

  async use<T>(plan: Plan, work: (run: WorkerRun) => Promise<T>): Promise<T> {
    const key = JSON.stringify([plan.settings, plan.requirements.sandbox]);
    const open = getOrAdd(this.#open, key, () => this.#begin(key, plan));
    clearTimeout(open.timer);
    open.users += 1;
    try {
      return await work(await open.run);
    } finally {
      if (--open.users === 0) open.timer = setTimeout(() => open.end(), this.idleMs);
    }
  }

  async close(): Promise<void> {
    for (const open of this.#open.values()) open.end();
    await Promise.all(this.#endings);
  }

  #begin(key: string, plan: Plan): OpenRun {
    let release = (): void => undefined;
    const released = new Promise<void>((resolve) => (release = resolve));
    const end = (): void => {
      clearTimeout(open.timer);
      if (this.#open.get(key) === open) this.#open.delete(key);
      release();
    };
    const run = new Promise<WorkerRun>((resolve, reject) => {
      const ending = this.runs
        .with(this.control, (own) => {
          resolve(new WorkerRun(own, plan, bundlesOf(this.store), this.allowed));
          return released;
        })
        .catch((error: unknown) => {
          end();
          reject(error instanceof Error ? error : new Error(messageOf(error)));
        })
        .finally(() => this.#endings.delete(ending));
      this.#endings.add(ending);
    });
    const open: OpenRun = { run, users: 0, end };
    return open;
  }
}
