import type { CallControl } from "@benchgate/runner";
import { interruptedError, messageOf } from "@benchgate/task";
import { ApplicationFailure, Context } from "@temporalio/activity";
import { LRUCache } from "lru-cache";
import { Round, type Batch, type Plan, type Work } from "../shared/protocol.js";
import { fits, whyUnsuitable } from "../shared/worker-info.js";
import { putJson } from "../store/store.js";
import type { WorkReference } from "../workflows/trials.js";
import { Attempt, handBack, type Assignment, type Tries, type WorkerServices } from "./attempt.js";
import type { SlotSupplier } from "./slot-supplier.js";
import type { WorkerRuns } from "./worker-runs.js";

const HEARTBEATS_PER_TIMEOUT = 6;

/** The activity that Temporal offers a worker for each trial or audit. It runs the work, or hands it back. */
export class TrialActivity {
  /** How many trials and audits have ended here. */
  served = 0;
  /** Batches and plans, by digest. */
  readonly #documents = new LRUCache<string, object>({ max: 64 });
  readonly #running = new Set<string>();

  constructor(
    readonly worker: WorkerServices,
    readonly slots: SlotSupplier,
    private readonly runs: WorkerRuns,
    /** Its signal stops all trials. */
    readonly control: CallControl,
  ) {}

  async run(reference: WorkReference): Promise<void> {
    const { connection, info } = this.worker;
    const activity = Context.current();
    const { attempt, heartbeatTimeoutMs = connection.timeoutMs } = activity.info;
    const tries = (activity.info.heartbeatDetails as Tries | undefined) ?? { unended: 0, ended: [] };
    const saveTries = (): void => activity.heartbeat(tries);
    const heartbeats = setInterval(saveTries, heartbeatTimeoutMs / HEARTBEATS_PER_TIMEOUT);
    const stop = new AbortController();
    const interrupt = (): void => stop.abort(interruptedError());
    for (const signal of [activity.cancellationSignal, this.control.signal]) {
      if (signal.aborted) interrupt();
      signal.addEventListener("abort", interrupt);
    }
    const round = new Round(connection.store, reference.round);
    try {
      if (!/^runs(\/\w[\w.-]*){2}$/.test(reference.round))
        throw ApplicationFailure.nonRetryable("It names no round.");
      const { plan, work } = await this.#read(round, reference);
      if (attempt > 1 && (await this.#hasResult(round, work))) return;
      const cancelled = (): boolean => activity.cancellationDetails?.cancelRequested === true;
      const { onEvent } = this.control;
      await this.#admit({ round, plan, work, tries, saveTries, signal: stop.signal, cancelled, onEvent });
    } catch (error) {
      throw error instanceof ApplicationFailure
        ? error
        : await this.#refuse(round, `The worker ${info.name} cannot take the job. ${messageOf(error)}`);
    } finally {
      clearInterval(heartbeats);
      this.control.signal.removeEventListener("abort", interrupt);
    }
  }

  async #admit(assignment: Assignment): Promise<void> {
    const { round, plan, work } = assignment;
    const { connection, info } = this.worker;
    const unsuitable = whyUnsuitable(info, plan.requirements);
    if (unsuitable !== null) throw await this.#refuse(round, unsuitable);
    // A try that Temporal has given up may still be removing its sandbox.
    const key = `${round.key}/${work.id}`;
    if (this.#running.has(key)) throw handBack("It still runs here", 1000);
    if (!fits(work.need, this.slots.resources)) this.slots.pause(connection.timeoutMs / 12);
    const taken = this.slots.take(work.need, "audit" in work ? plan.settings.config.concurrency : 1);
    if (taken.count === 0) throw handBack("The worker has no room for it", 0);
    this.#running.add(key);
    try {
      await this.runs.use(plan, async (run) => {
        await run.prepare();
        const { trial } = await new Attempt(assignment, run, this.worker).run(taken.count);
        this.served += 1;
        if (trial) this.control.onEvent({ type: "trial-finished", trial });
      });
    } finally {
      this.#running.delete(key);
      taken.release();
    }
  }

  async #read(round: Round, { batch, index }: WorkReference): Promise<{ plan: Plan; work: Work }> {
    const { plan, work } = await this.#document<Batch>(round, batch);
    const item = work[index];
    if (!item || !/^[\w-]+$/.test(item.id)) throw ApplicationFailure.nonRetryable("It names no work.");
    return { plan: await this.#document<Plan>(round, plan), work: item };
  }

  async #document<T extends object>(round: Round, digest: string): Promise<T> {
    const document = (this.#documents.get(digest) as T | undefined) ?? (await round.blobs.getJson<T>(digest));
    this.#documents.set(digest, document);
    return document;
  }

  /** An earlier attempt may have stored the result, and then failed to tell Temporal. */
  async #hasResult(round: Round, { id }: Work): Promise<boolean> {
    const { store } = this.worker.connection;
    return (await store.has(`${round.inbox}/${id}`)) || store.has(`${round.collected}/${id}`);
  }

  /** For a fault of this worker's, not the trial's: other workers get the work, and the client is told. */
  async #refuse(round: Round, message: string): Promise<ApplicationFailure> {
    const { store, timeoutMs } = this.worker.connection;
    this.slots.pause(timeoutMs / 6);
    this.control.onEvent({ type: "notice", message });
    try {
      if (await store.has(round.key))
        await putJson(store, `${round.refusals}/${this.worker.info.name}`, { message });
    } catch {
      // The store is what failed, so the client will see this worker's registration expire.
    }
    return handBack(message.slice(0, 500), 0);
  }
}
