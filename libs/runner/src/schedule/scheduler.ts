import { appendFileSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "@benchgate/config";
import type { Gateway, Registry, Services } from "@benchgate/registry";
import { messageOf, toFailure, type EventListener, type Failure, type Trial } from "@benchgate/task";
import {
  providerOf,
  TrialRecord,
  withRetries,
  type Executor,
  type TrialScript,
  type TrialSpec,
} from "@benchgate/trial";
import type { Ticket } from "./admission.js";
import { Builds } from "./builds.js";
import { declaredResources } from "./capacity.js";
import { demandsOf } from "./demands.js";
import { dispatch } from "./dispatch.js";
import type { FleetControl } from "./fleet.js";
import { SharedMachine } from "./machine.js";

const SHORT_BATCH_MS = 15_000;

/** How some trials of a run are run. All batches of a run have the same configuration, sandbox and signal. */
export interface ScheduledBatch extends FleetControl {
  config: Config;
  sandbox: string;
  /** The folder under which the trials write their logs. */
  dir: string;
  /** Wraps the executor, for this batch alone. */
  around?: (executor: Executor) => Executor;
  /** An audit's part in each trial. Such trials are no part of a job, and report neither phases nor retries. */
  script?: TrialScript;
}

/** Runs one run's trials on this machine. Batches may overlap, and then share its limits. */
export class Scheduler {
  #machine: Promise<SharedMachine> | undefined;

  constructor(
    private readonly executor: Executor,
    private readonly registry: Registry,
    private readonly services: Services,
    private readonly gateway: Gateway,
  ) {}

  /** Gives the failure that kept the rest of the batch from starting, if one did. */
  async runAll(specs: readonly TrialSpec[], batch: ScheduledBatch): Promise<Failure | null> {
    const { config, sandbox, signal, onEvent } = batch;
    const machine = await (this.#machine ??= providerOf(sandbox, config, this.registry).then(
      (provider) => new SharedMachine(provider, config, signal, onEvent),
    ));
    const { admission, health } = machine;
    health.watch([batch.dir, this.services.home]);
    const resourcesOf = await declaredResources(specs, this.services.env);
    const { groupsOf, needsImage } = await demandsOf(specs, this.registry, this.gateway);
    // An engine can be slow to answer, so a short batch whose tasks declare nothing never asks.
    if (specs.some((spec) => Object.values(resourcesOf(spec)).some(Boolean))) await machine.measure();
    const measuring = setTimeout(() => void machine.measure(), SHORT_BATCH_MS).unref();
    const executor = batch.around?.(this.executor) ?? this.executor;
    const builds = new Builds(executor, config.concurrency, signal);
    await dispatch(specs, {
      admission,
      builds,
      ahead: config.concurrency,
      resourcesOf,
      groupsOf,
      needsImage,
      stopped: () => health.halt !== null,
      run: (spec, ticket) => runAdmitted(spec, ticket, batch, { executor, builds, machine }),
    });
    clearTimeout(measuring);
    return health.halt;
  }
}

/** Runs a trial with its retries, hands its result to the batch, and removes its sandboxes. It never rejects. */
function runAdmitted(
  spec: TrialSpec,
  ticket: Ticket,
  batch: ScheduledBatch,
  { executor, builds, machine }: { executor: Executor; builds: Builds; machine: SharedMachine },
): Promise<void> {
  const { retry, script, signal } = batch;
  const onEvent: EventListener = script ? () => undefined : batch.onEvent;
  const cleanUps: (() => Promise<unknown>)[] = [];

  /** A failed clean-up is a notice, and keeps the score. The run's end retries it. */
  async function cleanUp(): Promise<void> {
    for (const work of cleanUps.splice(0)) {
      await work().catch((error: unknown) =>
        batch.onEvent({ type: "notice", message: `A sandbox could not be removed yet: ${messageOf(error)}` }),
      );
    }
  }

  async function tryOnce(): Promise<Trial> {
    await cleanUp();
    const dir = await batch.begin(spec);
    const log = builds.takeLog(spec);
    if (log) appendFileSync(join(dir, "build.log"), log);
    return executor.run(spec, { dir, signal, onEvent, script, later: (work) => void cleanUps.push(work) });
  }

  async function runAndStore(): Promise<void> {
    const trial = await withRetries(tryOnce, { retry, signal, onEvent }).catch((error: unknown) =>
      new TrialRecord(spec.identity).failed(toFailure(error)),
    );
    if (trial.error?.owner === "infrastructure") machine.health.suspect(trial.error);
    await batch.finish(spec, trial).catch((error: unknown) => machine.health.suspect(toFailure(error)));
  }

  return machine.use(ticket, runAndStore, cleanUp);
}
