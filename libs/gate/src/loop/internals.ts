import type { Config } from "@benchgate/config";
import type { Linted } from "@benchgate/lint";
import type { StageContext, StageTask } from "@benchgate/registry";
import type { Audited } from "@benchgate/runner";
import type { Finding, TaskReading } from "@benchgate/task";
import type { PaidPlan } from "../paid/plan.js";

/** A stage's context, with the part that is no public API. It is for the built-in stages, and may change. */
export interface InternalContext extends StageContext {
  internal: {
    config: Config;
    paid: PaidPlan;
    /** Runs the checks on a version of the task. */
    lint(task: StageTask, reading: TaskReading): Promise<Linted>;
    /** Audits the head's version, and puts the audit in the task's result. */
    audit(task: StageTask): Promise<Audited>;
    auditBase(task: StageTask, base: TaskReading): Promise<Audited>;
    /** Adds findings that are no one task's. */
    report(findings: readonly Finding[]): void;
  };
}
