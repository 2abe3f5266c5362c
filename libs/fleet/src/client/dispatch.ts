import { setTimeout as sleep } from "node:timers/promises";
import type { Amount } from "@benchgate/registry";
import type { CallControl, Resources } from "@benchgate/runner";
import { infrastructureError, messageOf, toFailure, type Failure } from "@benchgate/task";
import pLimit from "p-limit";
import type { FleetConnection } from "../shared/connection.js";
import type { Outcome, Plan, Round } from "../shared/protocol.js";
import type { Requirements } from "../shared/worker-info.js";
import { getJson } from "../store/store.js";
import type { Chain } from "./chains.js";
import { isOutage, FleetHealth } from "./health.js";
import { CALLS_AT_ONCE, QueuedRound } from "./queued-round.js";
import type { WorkerDirectory } from "./worker-directory.js";

const [SHORTEST_POLL_MS, LONGEST_POLL_MS] = [50, 2000];
const WORKFLOWS_PER_CHECK = 32;

/** Work of one run that a client wants done. */
export interface DispatchRequest {
  runId: string;
  /** What each piece needs, by id. */
  needs: Map<string, Resources>;
  requirements: Requirements;
  /** Whether an earlier client may have queued some of it. */
  resumable: boolean;
  upload(ids: readonly string[]): Promise<{ plan: Plan; chains: Chain[] }>;
  charge(id: string, spent: Amount): Promise<void>;
  /** Called once for each id. After an abort, work that never started gets no call. */
  take(id: string, outcome: Outcome, round: Round): Promise<void>;
}

/** Queues a request, or finds it queued, and follows it to its end. Results are in the store, and Temporal says what still runs. */
export class Dispatch {
  /** Work that has no result yet, with where it is queued. */
  readonly #waiting: Map<string, QueuedRound | null>;
  readonly #rounds: QueuedRound[] = [];
  readonly #health: FleetHealth;
  /** Workflows that have ended, and whose results are not all accounted for. */
  readonly #ended: { queued: QueuedRound; workflowId: string; ending: string }[] = [];
  #checkDue = 0;
  readonly #notice = (message: string): void => this.control.onEvent({ type: "notice", message });

  constructor(
    private readonly connection: FleetConnection,
    workers: WorkerDirectory,
    private readonly request: DispatchRequest,
    private readonly control: CallControl & { leave: AbortSignal | undefined },
  ) {
    this.#waiting = new Map([...request.needs.keys()].map((id) => [id, null]));
    this.#health = new FleetHealth(connection, workers, request.requirements, this.#notice);
  }

  /** Says whether all the work has ended. */
  async run(): Promise<boolean> {
    const { signal, leave } = this.control;
    try {
      if (this.request.resumable) await this.#adopt();
      await this.#queue();
      await this.#follow(() => signal.aborted || leave?.aborted === true, false);
    } catch (error) {
      if (isOutage(error) && this.#rounds.length > 0)
        this.#notice(
          "What is queued goes on if the workers can. To attach to a job again: benchgate resume JOB_DIR",
        );
      else await this.#tryTo("end the queued trials", () => this.#eachRound((queued) => queued.terminate()));
      if (error !== signal.reason) throw error;
    }
    const done = this.#waiting.size === 0;
    if (!done && leave?.aborted)
      throw infrastructureError(
        "detached",
        "Left the job to the workers. To attach again: benchgate resume JOB_DIR",
      );
    if (!done) await this.#tryTo("stop the workers' trials", () => this.#cancel());
    await this.#tryTo("clear the store", () =>
      this.#eachRound(async (queued) => {
        const wanted = (id: string): boolean => this.request.needs.has(id);
        if ((done || queued.open.size === 0) && [...queued.uncollected].every(wanted)) await queued.remove();
      }),
    );
    return done;
  }

  /** Takes over the rounds that earlier clients of the run have queued. */
  async #adopt(): Promise<void> {
    for (const queued of await QueuedRound.earlier(this.connection, this.request.runId)) {
      const ids = Object.values(queued.manifest.workflows).flat();
      if (!ids.some((id) => this.#waiting.has(id))) continue;
      this.#rounds.push(queued);
      for (const id of queued.uncollected) if (this.#waiting.has(id)) this.#waiting.set(id, queued);
      // Its workers may be gone for good, as after an upgrade.
      if (queued.manifest.taskQueue !== this.connection.taskQueue) await queued.terminate();
    }
    for (const queued of this.#rounds) await this.#checkWorkflows(queued);
    await this.#collect(true);
  }

  async #queue(): Promise<void> {
    const { signal, leave } = this.control;
    const ids = [...this.#waiting].flatMap(([id, queued]) => (queued ? [] : [id]));
    if (ids.length === 0) return;
    const { plan, chains } = await this.request.upload(ids);
    if (signal.aborted && !leave?.aborted) return;
    const { queued, start } = await QueuedRound.plan(this.connection, plan, chains);
    this.#rounds.push(queued);
    for (const id of ids) this.#waiting.set(id, queued);
    await start();
  }

  async #follow(stop: () => boolean, stopping: boolean): Promise<void> {
    const { signal, leave } = this.control;
    const wake = stopping ? undefined : AbortSignal.any(leave ? [signal, leave] : [signal]);
    const checkEveryMs = stopping ? 0 : Math.min(this.connection.timeoutMs / 6, 10_000);
    let lastResultAt = performance.now();
    while (this.#waiting.size > 0 && !stop()) {
      if (performance.now() >= this.#checkDue) {
        await this.#check(stopping);
        this.#checkDue = performance.now() + checkEveryMs;
      }
      if (await this.#health.tolerate("results", () => this.#collect(false)))
        lastResultAt = performance.now();
      if (this.#waiting.size === 0) return;
      // A fiftieth of the silence so far: quick for short trials, and cheap for long ones.
      const pauseMs = Math.min(
        Math.max((performance.now() - lastResultAt) / 50, SHORTEST_POLL_MS),
        LONGEST_POLL_MS,
      );
      await sleep(pauseMs, undefined, { signal: wake }).catch(() => undefined);
    }
  }

  async #check(stopping: boolean): Promise<void> {
    await this.#health.tolerate("temporal", async () => {
      await this.#eachRound((queued) =>
        this.#checkWorkflows(queued, stopping ? undefined : WORKFLOWS_PER_CHECK),
      );
      if (!stopping) await this.#queue();
    });
    if (stopping) return;
    const needs = new Set([...this.#waiting.keys()].flatMap((id) => this.request.needs.get(id) ?? []));
    const rounds = this.#rounds.map(({ round }) => round);
    await this.#health.checkWorkers(rounds, [...needs]);
  }

  #checkWorkflows(queued: QueuedRound, most?: number): Promise<void> {
    return queued.check(most, (workflowId, ending) => this.#ended.push({ queued, workflowId, ending }));
  }

  /** Takes the results that have come, and says whether there were any. */
  async #collect(attaching: boolean): Promise<boolean> {
    const { store } = this.connection;
    const before = this.#waiting.size;
    const ended = this.#ended.length;
    for (const queued of this.#rounds) {
      const ids = (await store.list(queued.round.inbox)).map(({ name }) => name);
      const limit = pLimit(CALLS_AT_ONCE);
      const taken = ids
        .filter((id) => this.#waiting.get(id) === queued)
        .map((id) => limit(() => this.#take(id, queued, attaching)));
      await Promise.allSettled(taken);
      await Promise.all(taken);
    }
    // These had ended before the listing, so what it lacked will never come.
    for (const { queued, workflowId, ending } of this.#ended.splice(0, ended)) {
      for (const id of queued.manifest.workflows[workflowId] ?? []) {
        if (this.#waiting.get(id) === queued) await this.#endWithoutResult(id, queued, ending);
      }
    }
    return this.#waiting.size < before;
  }

  async #take(id: string, queued: QueuedRound, attaching: boolean): Promise<void> {
    const { store } = this.connection;
    const { round } = queued;
    const outcome = await getJson<Outcome>(store, `${round.inbox}/${id}`).catch((error: unknown): Outcome => {
      if (isOutage(error)) throw error;
      return { failure: toFailure(error) };
    });
    if (!outcome) return;
    const failure = outcome.failure ?? outcome.trial?.error;
    // As `resume` does with the results in the job's folder.
    const again =
      queued.adopted && failure?.owner === "infrastructure" && (attaching || failure.kind === "interrupted");
    if (again && !this.control.signal.aborted) {
      this.#waiting.set(id, null);
    } else {
      outcome.notices?.forEach((message) => this.#notice(message));
      await this.request.take(id, outcome, round);
      this.#waiting.delete(id);
    }
    queued.uncollected.delete(id);
    if (outcome.spent) await this.request.charge(id, outcome.spent);
    // The mark comes first, so that a worker which is given the work again finds one or the other.
    await store.put(`${round.collected}/${id}`, "");
    await store.remove(`${round.inbox}/${id}`);
  }

  /** For work whose workflow has ended, and that has no result. */
  async #endWithoutResult(id: string, queued: QueuedRound, ending: string): Promise<void> {
    if (this.control.signal.aborted || queued.adopted || ending === "GONE") {
      this.#waiting.set(id, null);
      this.#checkDue = 0;
      return;
    }
    const failure: Failure =
      ending === "COMPLETED"
        ? {
            owner: "infrastructure",
            kind: "result-lost",
            message: "No worker could store its result. See the workers' logs, and run it again.",
          }
        : {
            owner: "infrastructure",
            kind: "interrupted",
            message: `Its workflow was ended in Temporal (${ending}), not by this client.`,
          };
    await this.request.take(id, { failure }, queued.round);
    this.#waiting.delete(id);
  }

  /** Waits for the workers to have removed their sandboxes and stored their logs. */
  async #cancel(): Promise<void> {
    await this.#eachRound((queued) => queued.cancel());
    const deadline = performance.now() + this.connection.timeoutMs;
    const stopped = (): boolean =>
      this.#ended.length === 0 && this.#rounds.every(({ open }) => open.size === 0);
    this.#checkDue = 0;
    await this.#follow(() => stopped() || performance.now() > deadline, true);
    if (stopped() || this.#waiting.size === 0) return;
    await this.#eachRound((queued) => queued.terminate());
    this.#notice("Not every worker confirmed the stop. Each stops its trials when it next reaches Temporal.");
  }

  async #eachRound(work: (queued: QueuedRound) => Promise<void>): Promise<void> {
    for (const queued of this.#rounds) await work(queued);
  }

  async #tryTo(what: string, work: () => Promise<void>): Promise<void> {
    await work().catch((error: unknown) => this.#notice(`Could not ${what}. ${messageOf(error)}`));
  }
}
