import type { Comparison } from "./adapter-outputs.js";
import type { Configuration, GatedTask } from "./outputs.js";
import type { Phase, Trial, TrialIdentity } from "./trial.js";

/** Progress, as plain data that can cross a process or a network. */
export type BenchgateEvent =
  | { type: "notice"; message: string }
  | {
      type: "gate-started";
      runId: string;
      headSha: string;
      baseSha: string;
      configuration?: Configuration;
      taskPaths: string[];
    }
  | { type: "stage-finished"; stage: string; tasks: GatedTask[] }
  | { type: "compared"; comparison: Comparison; done: number; total: number; secondsLeft: number | null }
  | { type: "audit-progress"; taskPath: string; step: string; done: number }
  | { type: "trials-queued"; count: number }
  | { type: "trial-phase"; trial: TrialIdentity; phase: Phase }
  | { type: "trial-finished"; trial: Trial };

export type EventListener = (event: BenchgateEvent) => void;
