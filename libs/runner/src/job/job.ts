import type { Config } from "@benchgate/config";
import type { Store } from "@benchgate/store";
import { spendingOf, toFailure, type Failure, type Trial } from "@benchgate/task";
import { TrialRecord, type TrialSpec, type RetryPolicy } from "@benchgate/trial";
import type { FleetControl } from "../run/fleet.js";
import type { RunContext } from "../run/run.js";
import { runHere } from "../schedule/run-here.js";
import { compactor } from "./compact.js";
import { withLedgerCost } from "./ledger-cost.js";

export interface JobControl {
  store: Store;
  config: Config;
  sandbox: string;
  retry: RetryPolicy;
  tags?: FleetControl["tags"];
  /** Set if the store holds an earlier start's results. */
  earlier?: {
    stands(trial: Trial): boolean;
    /** Takes those that stand and those to run, before anything is written. It rejects if the job must not go on from them. */
    accept(ended: readonly Trial[], toRun: readonly TrialSpec[]): Promise<void>;
  };
}

/**
 * Runs specs, and gives their trials in the same order. After an abort or a failure of the machine, those
 * that had not started end as errors and leave no folder. Nor do those that are to be skipped.
 */
export async function runTrials(
  specs: readonly TrialSpec[],
  control: JobControl,
  context: RunContext,
): Promise<Trial[]> {
  const { store, retry, earlier } = control;
  const { signal, onEvent } = context;
  const compact = compactor();
  const planned = specs.filter((spec) => !spec.skip);
  const [ended, replaced] = [new Map<string, Trial>(), new Map<string, Trial>()];
  for (const spec of earlier ? planned : []) {
    const trial = store.find(spec);
    if (trial) (earlier?.stands(trial) ? ended : replaced).set(spec.identity.id, compact(trial));
  }
  const toRun = planned.filter(({ identity }) => !ended.has(identity.id));
  await earlier?.accept([...ended.values()], toRun);
  const { ledgers } = context.gateway;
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
  const halt = toRun.length === 0 ? null : await runAll(toRun, { ...control, ...keeper }, context);
  return specs.map(({ identity, skip }) => {
    if (skip) return new TrialRecord(identity).skipped(skip);
    const unstarted = (): Trial => new TrialRecord(identity).failed(halt ?? toFailure(signal.reason));
    return ended.get(identity.id) ?? withLedgerCost(unstarted(), spentBefore?.get(identity.id));
  });
}

function runAll(
  specs: readonly TrialSpec[],
  control: JobControl & FleetControl,
  context: RunContext,
): Promise<Failure | null> {
  if (context.fleet) return context.fleet.runAll(specs, control).then(() => null, toFailure);
  return runHere(specs, { ...context, ...control, dir: control.store.dir });
}
