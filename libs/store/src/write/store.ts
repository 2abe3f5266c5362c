import type { Trial } from "@benchgate/task";
import type { TrialSpec } from "@benchgate/trial";

/** Keeps a job's results. */
export interface Store {
  readonly dir: string;
  /** The result that an earlier start of the job stored, if it is whole. */
  find(spec: TrialSpec): Trial | null;
  /** Records that these trials are part of the job, and which of them have their result. */
  plan(specs: readonly TrialSpec[], ended: readonly Trial[]): Promise<void>;
  /** Gives an empty folder for a trial's logs, in place of any earlier try's. */
  begin(spec: TrialSpec): Promise<string>;
  save(spec: TrialSpec, trial: Trial): Promise<void>;
  /** The job counts as finished if every trial has a result, and it was not interrupted. */
  close(interrupted: boolean): Promise<void>;
}
