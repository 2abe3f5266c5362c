import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Auditor } from "@benchgate/audit";
import type { Amount, Ledgers } from "@benchgate/registry";
import type { CallControl } from "@benchgate/runner";
import { infrastructureError, spendingOf, toFailure, type Failure, type Trial } from "@benchgate/task";
import { retryNotice, TrialRecord, waitBeforeRetry, type Executor } from "@benchgate/trial";
import { ApplicationFailure } from "@temporalio/activity";
import { OUTAGE_TIMEOUTS, type FleetConnection } from "../shared/connection.js";
import type { AuditWork, Outcome, Plan, Round, TrialWork, Work } from "../shared/protocol.js";
import type { WorkerInfo } from "../shared/worker-info.js";
import { membersUnder } from "../store/archive.js";
import { putJson } from "../store/store.js";
import { NOTHING, sum } from "../workflows/account.js";
import { RemoteBudget } from "./remote-budget.js";
import { requireSameTags } from "./tags.js";
import type { WorkerRun } from "./worker-runs.js";

/** A trial that takes its worker down with it must not take down the fleet. */
const MOST_LOSSES = 3;
const LONGEST_NOTICE = 500;

/** What Temporal carries from one attempt to the next, in its heartbeats. */
export interface Tries {
  /** How many tries were begun and never ended, as their worker was lost. */
  unended: number;
  /** The tries that ended. One with no `notice` was stopped with its worker, and is no retry. */
  ended: (Pick<Trial, "usage" | "costUsd"> & { spent: Amount; notice?: string })[];
}

/** What all attempts of one worker use. */
export interface WorkerServices {
  info: WorkerInfo;
  connection: FleetConnection;
  executor: Executor;
  ledgers: Ledgers;
  auditor: Auditor;
}

/** The work of one attempt. Its signal aborts when the job is cancelled, the attempt is given up or the worker stops. */
export interface Assignment extends CallControl {
  round: Round;
  plan: Plan;
  work: Work;
  tries: Tries;
  /** Sends `tries` to Temporal. */
  saveTries(): void;
  /** After an abort: whether the job was cancelled, so that no other attempt will follow. */
  cancelled(): boolean;
}

/** Has Temporal offer the work again. */
export function handBack(message: string, delayMs: number): ApplicationFailure {
  return ApplicationFailure.create({
    message,
    type: "HandedBack",
    category: "BENIGN",
    nextRetryDelay: Math.max(delayMs, 1),
  });
}

/** One attempt at a piece of work. It ends with the result in the store, or with the work handed back. */
export class Attempt {
  readonly #losses: number;
  #tags: Outcome["tags"];

  constructor(
    private readonly assignment: Assignment,
    private readonly workerRun: WorkerRun,
    private readonly worker: WorkerServices,
  ) {
    this.#losses = assignment.tries.unended;
  }

  /** An audit runs `slots` trials at a time. */
  async run(slots: number): Promise<Outcome> {
    const { work, tries } = this.assignment;
    const dir = await mkdtemp(join(this.workerRun.settings.scratchDir, "logs-"));
    try {
      tries.unended += 1;
      this.assignment.saveTries();
      const outcome = "audit" in work ? await this.#audit(work, dir, slots) : await this.#trial(work, dir);
      await this.#deliver(outcome, dir);
      return outcome;
    } finally {
      await rm(dir, { recursive: true, force: true });
    }
  }

  async #trial(work: TrialWork, dir: string): Promise<Outcome> {
    const { plan, tries, signal } = this.assignment;
    const { connection, ledgers } = this.worker;
    const budget = new RemoteBudget(connection, plan, work);
    const unshare = ledgers.share(this.workerRun.settings.ledger, work.id, budget);
    const latest = await this.#execute(work, dir).catch((error: unknown) =>
      new TrialRecord(work.spec.identity).failed(this.#failure(error)),
    );
    unshare();
    await budget.end();

    const notices = tries.ended.flatMap(({ notice }) => notice ?? []);
    const used = { usage: latest.usage, costUsd: latest.costUsd, spent: budget.spent };
    if (latest.error?.owner === "infrastructure") this.workerRun.probeAgain();
    if (latest.error) this.#handBackIfStopped(used);
    const wait = waitBeforeRetry(latest, notices.length, plan.retry);
    if (wait !== null && !signal.aborted && this.#losses < MOST_LOSSES) {
      this.#ended({ ...used, notice: retryNotice(latest).slice(0, LONGEST_NOTICE) });
      throw handBack("To be tried again", wait);
    }

    const trial = { ...latest, ...spendingOf([...tries.ended, latest]) };
    if (this.#losses > 0) {
      const unmetered = trial.model === null ? "" : " Its cost leaves out what was spent there.";
      trial.warnings.push({
        kind: "worker-lost",
        message: `An earlier try was lost with its worker.${unmetered}`,
      });
    }
    const spent = (await budget.close()) ?? sum(budget.spent, ...tries.ended.map((earlier) => earlier.spent));
    return { trial, notices, tags: this.#tags, spent: spent.usd + spent.tokens > 0 ? spent : undefined };
  }

  async #execute(work: TrialWork, dir: string): Promise<Trial> {
    const { plan, signal } = this.assignment;
    const { executor } = this.worker;
    this.#requireFewLosses();
    const { reading, clientDir } = await this.workerRun.task(work.task);
    const submission = work.submission && (await this.workerRun.submission(work.submission));
    const spec = { ...work.spec, reading, submission, settings: this.workerRun.settingsFor(work.access) };
    this.#tags = plan.tags && (await requireSameTags(spec, plan.tags, executor, signal));
    const trial = await executor.run(spec, { dir, signal, onEvent: () => undefined });
    const error = trial.error && {
      ...trial.error,
      message: trial.error.message.replaceAll(reading.dir, () => clientDir),
    };
    return { ...trial, error: error && this.#withWorkerName(error) };
  }

  async #audit(
    { task, audit: { path, digest, known } }: AuditWork,
    dir: string,
    slots: number,
  ): Promise<Outcome> {
    const { plan, signal } = this.assignment;
    try {
      this.#requireFewLosses();
      const { reading } = await this.workerRun.task(task);
      const { settings: ofRun } = this.workerRun;
      const settings = { ...ofRun, config: { ...ofRun.config, concurrency: slots } };
      const { sandbox } = plan.requirements;
      const request = { task: { path, digest, reading }, known, settings, sandbox, dir };
      return { audited: await this.worker.auditor.audit(request, { signal, onEvent: () => undefined }) };
    } catch (error) {
      this.workerRun.probeAgain();
      this.#handBackIfStopped({ usage: null, costUsd: null, spent: NOTHING });
      return { failure: this.#failure(error) };
    }
  }

  async #deliver(outcome: Outcome, dir: string): Promise<void> {
    const { round, work, signal, onEvent } = this.assignment;
    const { connection } = this.worker;
    const deadline = performance.now() + OUTAGE_TIMEOUTS * connection.timeoutMs;
    for (;;) {
      try {
        const logs = await round.blobs.putArchive(membersUnder(dir), this.workerRun.settings.scratchDir);
        await putJson(connection.store, `${round.inbox}/${work.id}`, { ...outcome, logs });
        return;
      } catch (error) {
        const { message } = toFailure(error);
        onEvent({ type: "notice", message: `A result could not be stored. ${message}` });
        if (signal.aborted || performance.now() > deadline)
          throw ApplicationFailure.create({ message, nonRetryable: this.#losses >= MOST_LOSSES });
      }
      await sleep(connection.timeoutMs / 6, undefined, { signal }).catch(() => undefined);
    }
  }

  #requireFewLosses(): void {
    if (this.#losses < MOST_LOSSES) return;
    const message = `${this.#losses} workers were lost while they ran it. See their logs: it may exhaust their memory or disk.`;
    throw infrastructureError("worker-lost", message);
  }

  /** An attempt that was stopped, in a job that goes on, is no result. */
  #handBackIfStopped(used: Tries["ended"][number]): void {
    if (!this.assignment.signal.aborted || this.assignment.cancelled()) return;
    this.#ended(used);
    throw handBack("Its worker stopped it", 0);
  }

  #ended(used: Tries["ended"][number]): void {
    const { tries } = this.assignment;
    tries.unended -= 1;
    tries.ended.push(used);
    this.assignment.saveTries();
  }

  #failure(error: unknown): Failure {
    const { signal } = this.assignment;
    return this.#withWorkerName(toFailure(signal.aborted ? signal.reason : error));
  }

  /** Whoever has to mend a machine needs to know which. */
  #withWorkerName(failure: Failure): Failure {
    return failure.owner === "task"
      ? failure
      : { ...failure, message: `On the worker ${this.worker.info.name}: ${failure.message}` };
  }
}
