import { setTimeout as sleep } from "node:timers/promises";
import type { CallControl } from "@benchgate/runner";
import { infrastructureError, someOf, type BenchgateError } from "@benchgate/task";
import pLimit from "p-limit";
import type { FleetConnection } from "../shared/connection.js";
import type { WorkerInfo } from "../shared/worker-info.js";
import { getJson } from "../store/store.js";

const FRESH_MS = 1000;
const MISSED_RENEWALS = 3;
const FORGOTTEN_MS = 7 * 86_400_000;

/** The workers of a queue, as they have registered in the store. */
export class WorkerDirectory {
  /** By the object's name, under which its content never changes. */
  readonly #known = new Map<string, WorkerInfo>();
  #latest: { at: number; workers: Promise<WorkerInfo[]> } | undefined;

  constructor(private readonly connection: FleetConnection) {}

  alive(): Promise<WorkerInfo[]> {
    const at = performance.now();
    if (!this.#latest || at - this.#latest.at > FRESH_MS) this.#latest = { at, workers: this.#read() };
    return this.#latest.workers;
  }

  /** The workers that take work. It waits a while for the first. */
  async ready({ signal, onEvent }: CallControl): Promise<WorkerInfo[]> {
    const { connection } = this;
    const deadline = performance.now() + connection.timeoutMs;
    for (let first = true; ; first = false) {
      signal.throwIfAborted();
      const workers = (await this.alive()).filter(({ draining }) => !draining);
      if (workers.length > 0) return workers;
      if (performance.now() > deadline) throw await this.noWorkerError();
      if (first)
        onEvent({ type: "notice", message: `Waiting up to ${connection.timeoutMs / 1000} s for a worker.` });
      await sleep(FRESH_MS, undefined, { signal }).catch(() => undefined);
    }
  }

  async noWorkerError(): Promise<BenchgateError> {
    const { address, namespace, queueName, store } = this.connection;
    const names = new Set([...this.#known.values()].map(({ name }) => name));
    const unregistered = (await this.connection.pollers()).filter((name) => !names.has(name));
    const flags = [`--temporal ${address.temporal} --store ${store.name}`];
    if (namespace !== "default") flags.push(`--namespace ${namespace}`);
    if (address.taskQueue !== undefined) flags.push(`--task-queue ${address.taskQueue}`);
    const hint =
      unregistered.length > 0
        ? ` Temporal lately heard from ${someOf(unregistered)}, which has stopped or uses another store.`
        : "";
    return infrastructureError(
      "no-worker",
      `No worker serves the task queue ${queueName} with the store ${store.name}.${hint} Start one: benchgate worker ${flags.join(" ")}`,
    );
  }

  async #read(): Promise<WorkerInfo[]> {
    const { store, workersFolder: folder } = this.connection;
    const workers = await pLimit(16).map(await store.list(folder), async ({ name, modifiedAt }) => {
      const age = Date.now() - modifiedAt;
      if (age > FORGOTTEN_MS) await store.remove(`${folder}/${name}`);
      const worker = this.#known.get(name) ?? (await getJson<WorkerInfo>(store, `${folder}/${name}`));
      if (worker) this.#known.set(name, worker);
      // Some stores keep times in whole seconds.
      return worker && age < MISSED_RENEWALS * worker.renewMs + 1000 ? [worker] : [];
    });
    return workers.flat();
  }
}
