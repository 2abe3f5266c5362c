import type { Config } from "@benchgate/config";
import type { Gateway } from "@benchgate/registry";
import type { Store } from "@benchgate/store";
import { spendingOf, toFailure, type Failure, type Trial } from "@benchgate/task";
import { TrialRecord, type Executor, type TrialSpec, type RetryPolicy } from "@benchgate/trial";
import type { CallControl } from "../control.js";
import type { Fleet, FleetControl } from "../schedule/fleet.js";
import type { Scheduler } from "../schedule/scheduler.js";
import { compactor } from "./compact.js";
import { withLedgerCost } from "./ledger-cost.js";

/** How a batch of trials is run, and where its results go. */
export interface Batch {
  store: Store;
  config: Config;
  sandbox: string;
  retry: RetryPolicy;
  tags?: FleetControl["tags"];
  /** Wraps this machine's executor, for this batch alone. */
  around?: (executor: Executor) => Executor;
  /** Set if the store holds an earlier start's results. */
  earlier?: {
    stands(trial: Trial): boolean;
    /** Takes those that stand and those to run, before anything is written. It rejects if the job must not go on from them. */
    accept(ended: readonly Trial[], toRun: readonly TrialSpec[]): Promise<void>;
  };
}

/** Takes a run's trials to the scheduler or the fleet, and their results to the store. */
export class TrialQueue {
  constructor(
    private readonly scheduler: Scheduler,
    private readonly fleet: Fleet | null,
    private readonly gateway: Gateway,
    private readonly control: CallControl,
  ) {}

  /**
   * Runs specs, and gives their trials in the same order. After an abort or a failure of the machine, those
   * that had not started end as errors and leave no folder. Nor do those that are to be skipped.
   */
  async run(specs: readonly TrialSpec[], batch: Batch): Promise<Trial[]> {
    const { store, retry, tags, earlier } = batch;
    const { signal, onEvent } = this.control;
    const compact = compactor();
    const planned = specs.filter((spec) => !spec.skip);
    const [ended, replaced] = [new Map<string, Trial>(), new Map<string, Trial>()];
    for (const spec of earlier ? planned : []) {
      const trial = store.find(spec);
      if (trial) (earlier?.stands(trial) ? ended : replaced).set(spec.identity.id, compact(trial));
    }
    const toRun = planned.filter(({ identity }) => !ended.has(identity.id));
    await earlier?.accept([...ended.values()], toRun);
    const { ledgers } = this.gateway;
    const ledger = earlier && toRun[0]?.settings.ledger;
    const spentBefore = ledger === undefined ? undefined : await ledgers.spent(ledger);
    await store.plan(planned, [...ended.values()]);
    if (ended.size > 0)
      onEvent({
        type: "notice",
        message: `${ended.size} of ${planned.length} trials have their result already.`,
      });
    onEvent({ type: "trials-queued", count: toRun.length });

    const keeper: FleetControl = {
      retry,
      tags,
      signal,
      onEvent,
      begin: (spec) => store.begin(spec),
      async finish(spec, latest) {
        const before = replaced.get(latest.id);
        let trial = before ? { ...latest, ...spendingOf([before, latest]) } : latest;
        try {
          if (spentBefore?.has(trial.id))
            trial = withLedgerCost(trial, (await ledgers.spent(spec.settings.ledger)).get(trial.id));
          await store.save(spec, trial);
        } catch (error) {
          // A score that could not be stored is not reported as one.
          trial = {
            ...new TrialRecord(spec.identity).failed(trial.error ?? toFailure(error)),
            ...spendingOf([trial]),
          };
          throw error;
        } finally {
          ended.set(spec.identity.id, compact(trial));
          onEvent({ type: "trial-finished", trial });
        }
      },
    };
    const halt = toRun.length === 0 ? null : await this.#runAll(toRun, batch, keeper);
    return specs.map(({ identity, skip }) => {
      if (skip) return new TrialRecord(identity).skipped(skip);
      const unstarted = (): Trial => new TrialRecord(identity).failed(halt ?? toFailure(signal.reason));
      return ended.get(identity.id) ?? withLedgerCost(unstarted(), spentBefore?.get(identity.id));
    });
  }

  #runAll(specs: readonly TrialSpec[], batch: Batch, keeper: FleetControl): Promise<Failure | null> {
    if (this.fleet) return this.fleet.runAll(specs, keeper).then(() => null, toFailure);
    const { config, sandbox, store, around } = batch;
    return this.scheduler.runAll(specs, { ...keeper, config, sandbox, dir: store.dir, around });
  }
}
