import type { Audit, Failure, Finding, GatedTask, TaskReading, Trial, Waived } from "@benchgate/task";

/** Findings after the repository's `rules` and the task's waivers. */
export interface RatedFindings {
  findings: readonly Finding[];
  waived: readonly Waived[];
}

/** A task that the pull request adds or modifies, and that has passed every earlier stage. */
export interface StageTask extends Pick<GatedTask, "name" | "path" | "change" | "renamedFrom"> {
  /** The head's version, in a folder that goes when the gate ends. After `lint`, its `task` is never null. */
  reading: TaskReading;
  /** Those of the earlier stages, as are `trials` and `audit`. */
  findings: readonly Finding[];
  trials: readonly Trial[];
  audit: Audit | null;
  /** The base branch's version, or null if it has none. It rejects if that version cannot be written out. */
  base(): Promise<TaskReading | null>;
  /** Applies the repository's `rules` and the task's waivers, for a stage that needs to know the final severities. */
  rate(findings: readonly Finding[]): RatedFindings;
}

export interface TrialRequest {
  /** `name` or `name:model`. A stage that is not `paid` may name only agents that are `free`. */
  agents: readonly string[];
  /** Of each agent at each task. The default is 1. */
  attempts?: number;
  /** Names of agents that are skipped, with a notice, if their key is not set. For any other that is an error. */
  skipWithoutKey?: readonly string[];
}

/** What a stage may ask of its gate. */
export interface StageContext {
  /** Aborted when the gate is interrupted. */
  signal: AbortSignal;
  /** A remark on the gate as a whole, for the terminal, the comment and the result. */
  notice(message: string): void;
  /**
   * Runs trials within the gate's budget, and adds them to their tasks. Calls take turns, so give all tasks at once.
   * A trial that this gate has run already is not run again. One that fails on our side makes its task's verdict `error`.
   */
  runTrials(tasks: readonly Pick<StageTask, "path">[], request: TrialRequest): Promise<Trial[]>;
}

/** What a stage says of one task. */
export interface StageResult {
  /** The task's `path`. */
  path: string;
  /** An error fails the task. The gate rates those whose rule the stage's definition lists, and the rest stand as given. */
  findings: readonly Finding[];
  /** What came from `task.rate`. The gate does not rate it again. */
  rated?: RatedFindings;
  /** Why the stage cannot judge this task. The task's verdict is then `error`, and the other tasks go on. */
  error?: Failure;
}

/** One step of a gate. Free stages run before paid ones, and otherwise in the order in which their plugins load. */
export interface Stage {
  /** Whether it costs money. A paid stage runs only on the tasks that the gate may spend on. */
  readonly paid: boolean;
  /** False leaves the stage out of this gate. */
  appliesTo?(gate: StageContext): boolean;
  /** Gives exactly one result for each task. Anything else, or a rejection, ends the gate with the verdict `error`. */
  run(tasks: readonly StageTask[], gate: StageContext): Promise<StageResult[]>;
  /**
   * For a paid stage: judges the tasks that the gate may not spend on, whose trials are all skipped.
   * Without it they go on, with a notice.
   */
  runUnpaid?(tasks: readonly StageTask[], gate: StageContext): Promise<StageResult[]>;
}
