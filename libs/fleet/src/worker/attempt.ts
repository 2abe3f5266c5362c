import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Auditor } from "@benchgate/audit";
import type { Amount } from "@benchgate/registry";
import type { RunContext } from "@benchgate/runner";
import { infrastructureError, spendingOf, toFailure, type Failure, type Trial } from "@benchgate/task";
import { TrialRecord, waitBeforeRetry } from "@benchgate/trial";
import { ApplicationFailure } from "@temporalio/activity";
import type { Link } from "../link.js";
import type { AuditWork, Outcome, Plan, Round, TrialWork, Work } from "../protocol.js";
import { membersUnder } from "../store/archive.js";
import { putJson } from "../store/store.js";
import { sum } from "../workflows/account.js";
import { Tab } from "./tab.js";
import { requireSameTags } from "./tags.js";
import type { Visit } from "./visits.js";

/** A trial that takes its worker down with it must not take down the fleet. */
const MOST_LOSSES = 3;
/** How many time-outs of the fleet a result waits for the store. */
const PATIENCE = 10;
const LONGEST_NOTICE = 500;

/** What Temporal carries from one attempt to the next, in its heartbeats. */
export interface Tries {
  /** How many were begun and never ended, as their worker was lost. */
  unended: number;
  /** Those that ended. One with no `notice` was stopped with its worker, and is no retry. */
  ended: (Pick<Trial, "usage" | "costUsd"> & { spent: Amount; notice?: string })[];
}

export interface Assignment {
  link: Link;
  worker: string;
  round: Round;
  plan: Plan;
  work: Work;
  visit: Visit;
  /** How many trials at a time there is room for. */
  width: number;
  tries: Tries;
  /** Sends `tries` to Temporal. */
  remember(): void;
  /** Its signal aborts when the job is cancelled, the attempt is given up or the worker stops. */
  context: RunContext;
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

  constructor(private readonly job: Assignment) {
    this.#losses = job.tries.unended;
  }

  async run(): Promise<Outcome> {
    const { work, visit, tries } = this.job;
    const dir = await mkdtemp(join(visit.settings.scratchDir, "logs-"));
    try {
      tries.unended += 1;
      this.job.remember();
      const outcome = "audit" in work ? await this.#audit(work, dir) : await this.#trial(work, dir);
      await this.#deliver(outcome, dir);
      return outcome;
    } finally {
      await rm(dir, { recursive: true, force: true });
    }
  }

  async #trial(work: TrialWork, dir: string): Promise<Outcome> {
    const { link, plan, visit, tries, context } = this.job;
    const tab = new Tab(link, plan, work);
    const unshare = context.gateway.ledgers.share(visit.settings.ledger, work.id, tab);
    const latest = await this.#execute(work, dir).catch((error: unknown) =>
      new TrialRecord(work.spec.identity).failed(this.#failure(error)),
    );
    unshare();
    await tab.end();

    const notices = tries.ended.flatMap(({ notice }) => notice ?? []);
    const used = { usage: latest.usage, costUsd: latest.costUsd, spent: tab.spent };
    if (latest.error?.owner === "infrastructure") visit.doubt();
    if (latest.error) this.#handBackIfStopped(used);
    const wait = waitBeforeRetry(latest, notices.length, plan.retry);
    if (wait !== null && !context.signal.aborted && this.#losses < MOST_LOSSES) {
      const why = latest.error?.message ?? latest.marks.map(({ message }) => message).join(" ");
      const notice = `Running ${latest.agent} on ${latest.task} again: ${why}`.slice(0, LONGEST_NOTICE);
      this.#ended({ ...used, notice });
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
    const spent = (await tab.close()) ?? sum(tab.spent, ...tries.ended.map((earlier) => earlier.spent));
    return { trial, notices, tags: this.#tags, spent: spent.usd + spent.tokens > 0 ? spent : undefined };
  }

  async #execute(work: TrialWork, dir: string): Promise<Trial> {
    const { visit, plan, context } = this.job;
    this.#requireFewLosses();
    const { reading, theirDir } = await visit.task(work.task);
    const submission = work.submission && (await visit.submission(work.submission));
    const spec = { ...work.spec, reading, submission, settings: visit.settingsFor(work.access) };
    this.#tags = plan.tags && (await requireSameTags(spec, plan.tags, context));
    const trial = await context.executor.run(spec, { dir, signal: context.signal, onEvent: () => undefined });
    const error = trial.error && {
      ...trial.error,
      message: trial.error.message.replaceAll(reading.dir, () => theirDir),
    };
    return { ...trial, error: error && this.#signed(error) };
  }

  async #audit({ task, audit: { path, digest, known } }: AuditWork, dir: string): Promise<Outcome> {
    const { visit, plan, width, context } = this.job;
    try {
      this.#requireFewLosses();
      const { reading } = await visit.task(task);
      const settings = { ...visit.settings, config: { ...visit.settings.config, concurrency: width } };
      const auditor = new Auditor(settings, plan.requirements.sandbox, dir, {
        ...context,
        onEvent: () => undefined,
      });
      return { audited: await auditor.audit({ path, digest, reading }, known) };
    } catch (error) {
      visit.doubt();
      this.#handBackIfStopped({ usage: null, costUsd: null, spent: sum() });
      return { failure: this.#failure(error) };
    }
  }

  async #deliver(outcome: Outcome, dir: string): Promise<void> {
    const { link, round, work, visit, context } = this.job;
    const deadline = performance.now() + PATIENCE * link.timeoutMs;
    for (;;) {
      try {
        const logs = await round.blobs.putArchive(membersUnder(dir), visit.settings.scratchDir);
        await putJson(link.store, `${round.inbox}/${work.id}`, { ...outcome, logs });
        return;
      } catch (error) {
        const { message } = toFailure(error);
        context.onEvent({ type: "notice", message: `A result could not be stored. ${message}` });
        if (context.signal.aborted || performance.now() > deadline)
          throw ApplicationFailure.create({ message, nonRetryable: this.#losses >= MOST_LOSSES });
      }
      await sleep(link.timeoutMs / 6, undefined, { signal: context.signal }).catch(() => undefined);
    }
  }

  #requireFewLosses(): void {
    if (this.#losses < MOST_LOSSES) return;
    const message = `${this.#losses} workers were lost while they ran it. See their logs: it may exhaust their memory or disk.`;
    throw infrastructureError("worker-lost", message);
  }

  /** An attempt that was stopped, in a job that goes on, is no result. */
  #handBackIfStopped(used: Tries["ended"][number]): void {
    if (!this.job.context.signal.aborted || this.job.cancelled()) return;
    this.#ended(used);
    throw handBack("Its worker stopped it", 0);
  }

  #ended(used: Tries["ended"][number]): void {
    const { tries } = this.job;
    tries.unended -= 1;
    tries.ended.push(used);
    this.job.remember();
  }

  #failure(error: unknown): Failure {
    const { signal } = this.job.context;
    return this.#signed(toFailure(signal.aborted ? signal.reason : error));
  }

  /** Whoever has to mend a machine needs to know which. */
  #signed(failure: Failure): Failure {
    return failure.owner === "task"
      ? failure
      : { ...failure, message: `On the worker ${this.job.worker}: ${failure.message}` };
  }
}
