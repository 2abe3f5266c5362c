import type { RunContext } from "@benchgate/runner";
import { interruptedError, messageOf } from "@benchgate/task";
import { ApplicationFailure, Context } from "@temporalio/activity";
import type { Link } from "../link.js";
import { Round, type Batch, type Plan, type Work } from "../protocol.js";
import { fits, objectionOf, type Card } from "../roster.js";
import { putJson } from "../store/store.js";
import type { Ticket } from "../workflows/trials.js";
import { Attempt, handBack, type Assignment, type Tries } from "./attempt.js";
import type { Room } from "./room.js";
import type { Visits } from "./visits.js";

const HEARTBEATS_PER_TIMEOUT = 6;
const DOCUMENTS_KEPT = 64;

/** Takes what Temporal offers a worker, and runs it or hands it back. */
export class Desk {
  /** How many trials and audits have ended here. */
  served = 0;
  readonly #documents = new Map<string, unknown>();
  readonly #running = new Set<string>();

  constructor(
    private readonly link: Link,
    private readonly card: Card,
    private readonly room: Room,
    private readonly visits: Visits,
    /** Its signal stops all trials. */
    private readonly context: RunContext,
  ) {}

  async runTrial(ticket: Ticket): Promise<void> {
    const activity = Context.current();
    const { attempt, heartbeatTimeoutMs = this.link.timeoutMs } = activity.info;
    const tries = (activity.info.heartbeatDetails as Tries | undefined) ?? { unended: 0, ended: [] };
    const remember = (): void => activity.heartbeat(tries);
    const heart = setInterval(remember, heartbeatTimeoutMs / HEARTBEATS_PER_TIMEOUT);
    const stop = new AbortController();
    const interrupt = (): void => stop.abort(interruptedError());
    for (const signal of [activity.cancellationSignal, this.context.signal]) {
      if (signal.aborted) interrupt();
      signal.addEventListener("abort", interrupt);
    }
    const round = new Round(this.link.store, ticket.round);
    try {
      if (!/^runs(\/\w[\w.-]*){2}$/.test(ticket.round))
        throw ApplicationFailure.nonRetryable("It names no round.");
      const { plan, work } = await this.#read(round, ticket);
      if (attempt > 1 && (await this.#hasResult(round, work))) return;
      const cancelled = (): boolean => activity.cancellationDetails?.cancelRequested === true;
      const context = { ...this.context, signal: stop.signal };
      await this.#admit({
        link: this.link,
        worker: this.card.name,
        round,
        plan,
        work,
        tries,
        remember,
        context,
        cancelled,
      });
    } catch (error) {
      throw error instanceof ApplicationFailure
        ? error
        : await this.#refuse(round, `The worker ${this.card.name} cannot take the job. ${messageOf(error)}`);
    } finally {
      clearInterval(heart);
      this.context.signal.removeEventListener("abort", interrupt);
    }
  }

  async #admit(job: Omit<Assignment, "visit" | "width">): Promise<void> {
    const { round, plan, work } = job;
    const objection = objectionOf(this.card, plan.requirements);
    if (objection !== null) throw await this.#refuse(round, objection);
    // A try that Temporal has given up may still be removing its sandbox.
    const key = `${round.key}/${work.id}`;
    if (this.#running.has(key)) throw handBack("It still runs here", 1000);
    if (!fits(work.need, this.room.resources)) this.room.rest(this.link.timeoutMs / 12);
    const taken = this.room.take(work.need, "audit" in work ? plan.settings.config.concurrency : 1);
    if (taken.count === 0) throw handBack("The worker has no room for it", 0);
    this.#running.add(key);
    try {
      await this.visits.use(plan, async (visit) => {
        await visit.prepare();
        const { trial } = await new Attempt({ ...job, visit, width: taken.count }).run();
        this.served += 1;
        if (trial) this.context.onEvent({ type: "trial-finished", trial });
      });
    } finally {
      this.#running.delete(key);
      taken.release();
    }
  }

  async #read(round: Round, { batch, index }: Ticket): Promise<{ plan: Plan; work: Work }> {
    const { plan, work } = await this.#document<Batch>(round, batch);
    const item = work[index];
    if (!item || !/^[\w-]+$/.test(item.id)) throw ApplicationFailure.nonRetryable("It names no work.");
    return { plan: await this.#document<Plan>(round, plan), work: item };
  }

  async #document<T>(round: Round, digest: string): Promise<T> {
    const document = (this.#documents.get(digest) as T | undefined) ?? (await round.blobs.getJson<T>(digest));
    this.#documents.delete(digest);
    this.#documents.set(digest, document);
    const [oldest = ""] = this.#documents.keys();
    if (this.#documents.size > DOCUMENTS_KEPT) this.#documents.delete(oldest);
    return document;
  }

  /** An earlier attempt may have stored it, and then failed to tell Temporal. */
  async #hasResult(round: Round, { id }: Work): Promise<boolean> {
    const { store } = this.link;
    return (await store.has(`${round.inbox}/${id}`)) || store.has(`${round.collected}/${id}`);
  }

  /** The fault is this worker's and not the trial's, so others get the work, and the client is told. */
  async #refuse(round: Round, message: string): Promise<ApplicationFailure> {
    const { store } = this.link;
    this.#rest();
    this.context.onEvent({ type: "notice", message });
    try {
      if (await store.has(round.key))
        await putJson(store, `${round.refusals}/${this.card.name}`, { message });
    } catch {
      // The store is what failed, and the client will miss this worker's card.
    }
    return handBack(message.slice(0, 500), 0);
  }

  #rest(): void {
    this.room.rest(this.link.timeoutMs / 6);
  }
}
