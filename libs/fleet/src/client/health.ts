import type { Resources } from "@benchgate/runner";
import { infrastructureError, isBenchgateError, type BenchgateError } from "@benchgate/task";
import { OUTAGE_TIMEOUTS, type FleetConnection } from "../shared/connection.js";
import type { Round } from "../shared/protocol.js";
import { fits, whyUnsuitable, type Requirements } from "../shared/worker-info.js";
import { getJson } from "../store/store.js";
import type { WorkerDirectory } from "./worker-directory.js";

/** Tells of what holds a job up, and ends the wait if it lasts. */
export class FleetHealth {
  readonly #since = new Map<string, number>();
  readonly #told = new Set<string>();

  constructor(
    private readonly connection: FleetConnection,
    private readonly workers: WorkerDirectory,
    private readonly requirements: Requirements,
    private readonly notice: (message: string) => void,
  ) {}

  /** Gives undefined if Temporal or the store fails, until that has lasted too long. */
  async tolerate<T>(topic: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      const result = await work();
      this.#since.delete(topic);
      return result;
    } catch (error) {
      if (!isOutage(error)) throw error;
      this.#throwIfLasting(topic, error, OUTAGE_TIMEOUTS);
      return undefined;
    }
  }

  /** Rejects once no worker has been able to take the work for too long. */
  async checkWorkers(rounds: readonly Round[], needs: readonly Resources[]): Promise<void> {
    const trouble = await this.tolerate("worker-directory", () => this.#troubleWithWorkers(rounds, needs));
    if (trouble) this.#throwIfLasting("workers", trouble, trouble.kind === "no-worker" ? OUTAGE_TIMEOUTS : 1);
    else if (trouble === null) this.#since.delete("workers");
  }

  async #troubleWithWorkers(
    rounds: readonly Round[],
    needs: readonly Resources[],
  ): Promise<BenchgateError | null> {
    const alive = await this.workers.alive();
    if (alive.length === 0) return this.workers.noWorkerError();
    const refusals = await this.#refusals(rounds);
    const reasons = alive.map((worker) =>
      worker.draining
        ? null
        : (whyUnsuitable(worker, this.requirements) ?? refusals.get(worker.name) ?? null),
    );
    const willing = alive.filter((_worker, index) => reasons[index] === null);
    if (willing.length === 0) return infrastructureError("worker-unsuitable", reasons[0] ?? "");
    for (const reason of reasons) if (reason !== null) this.#noticeOnce(reason);
    if ((await this.connection.pollers()).length === 0 && willing.some(({ draining }) => !draining)) {
      const message = `No worker has asked Temporal at ${this.connection.address.temporal} for work, though ${willing[0]?.name ?? ""} uses the store. Give the job and the workers the same --temporal.`;
      return infrastructureError("no-worker", message);
    }
    const large = needs.find((need) => !willing.some(({ resources }) => fits(need, resources)));
    if (!large) return null;
    return infrastructureError(
      "no-worker",
      `No worker is left that has ${large.cpus} CPUs and ${large.memoryMb} MB, which a trial needs. Start one.`,
    );
  }

  async #refusals(rounds: readonly Round[]): Promise<Map<string, string>> {
    const { store, timeoutMs } = this.connection;
    const refusals = new Map<string, string>();
    for (const round of rounds) {
      for (const { name, modifiedAt } of await store.list(round.refusals)) {
        if (Date.now() - modifiedAt > timeoutMs + 1000) continue;
        const refusal = await getJson<{ message: string }>(store, `${round.refusals}/${name}`);
        if (refusal) refusals.set(name, refusal.message);
      }
    }
    return refusals;
  }

  #throwIfLasting(topic: string, error: BenchgateError, timeouts: number): void {
    const limitMs = timeouts * this.connection.timeoutMs;
    const since = this.#since.get(topic);
    if (since === undefined) {
      this.#since.set(topic, performance.now());
      this.#noticeOnce(`${error.message}\nWaiting up to ${limitMs / 1000} s for that to pass.`);
    } else if (performance.now() - since > limitMs) throw error;
  }

  #noticeOnce(message: string): void {
    if (!this.#told.has(message)) this.notice(message);
    this.#told.add(message);
  }
}

export function isOutage(error: unknown): error is BenchgateError {
  return isBenchgateError(error) && error.kind !== "store-damaged" && /^(temporal|store)-/.test(error.kind);
}
