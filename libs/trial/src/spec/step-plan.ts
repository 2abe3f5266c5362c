import type { Step, Task } from "@benchgate/task";

/** One step of a trial. A task without steps is run as a single one. */
export interface StepPlan {
  /** Of a multi-step task, the step as a task. */
  task: Task;
  /** Null for a task without steps. */
  step: Step | null;
  /** Where the step's `agent`, `verifier` and `artifacts` folders go. */
  dir: string;
  isLast: boolean;
}
