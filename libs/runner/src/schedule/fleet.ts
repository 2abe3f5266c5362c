import type { Config } from "@benchgate/config";
import type { ModelNeeds } from "@benchgate/registry";
import type { Tags } from "@benchgate/store";
import type { Audit, Finding, Trial } from "@benchgate/task";
import type { RunSettings, RetryPolicy, TrialSpec } from "@benchgate/trial";
import type { CallControl } from "../control.js";
import type { JobTask } from "../plan/plan.js";

export interface FleetControl extends CallControl {
  retry: RetryPolicy;
  /** The images that a job's scores rest on. A gate keeps none. */
  tags?: {
    kept: Tags;
    /** Keeps a worker's, and gives the names for which workers have turned out to differ. */
    add(tags: Tags): Promise<string[]>;
  };
  /** Gives an empty folder for the logs of a trial that has ended. */
  begin(spec: TrialSpec): Promise<string>;
  /** Takes each result once. It rejects if the job cannot go on, as on a full disk. */
  finish(spec: TrialSpec, trial: Trial): Promise<void>;
}

export interface FleetAudit {
  task: JobTask;
  /** The task's oracle and nop trials, where they have run. */
  known: readonly Trial[];
  settings: RunSettings;
  sandbox: string;
  /** The folder for the audit's logs. */
  dir: string;
}

/** Where a fleet is, as the options of a call give it. Plain data with no secret. */
export type FleetAddress = {
  temporal: string;
  /** An absolute path or a URL. */
  store: string;
  namespace?: string;
  taskQueue?: string;
  timeoutSec?: number;
};

/** Other machines, which run a run's trials in place of this one. */
export interface Fleet {
  /** After `prepare`, it names the namespace too. */
  readonly address: FleetAddress;
  /** Makes sure that the fleet can be used, and gives the name of the sandbox provider that it will use. */
  prepare(config: Config, control: CallControl, foreign?: boolean): Promise<string>;
  /** How many trials the workers run at a time, at most. */
  slots(control: CallControl): Promise<number>;
  /** After `prepare`: the names of the workers that have no key for this model. */
  workersWithoutKey(needs: ModelNeeds): string[];
  /**
   * The specs are of one run, and may be walked more than once. A trial that an earlier client of the run
   * has queued is awaited, not queued again.
   */
  runAll(specs: Iterable<TrialSpec>, control: FleetControl): Promise<void>;
  audit(request: FleetAudit, control: CallControl): Promise<Audited>;
}

export interface Audited {
  audit: Audit;
  /** With their default severities. */
  findings: Finding[];
  /** The oracle's and nop's. */
  freeTrials: Trial[];
}
