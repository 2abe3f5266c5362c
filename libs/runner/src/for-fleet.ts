// What it takes to run trials on other machines.
export { Auditor, type Audited } from "./audit/auditor.js";
export { LEDGER_FILE } from "./job/harbor/job-folder.js";
export { defaultRetry, waitBeforeRetry, type RetryPolicy } from "./job/retry.js";
export type { Fleet, FleetAddress, FleetAudit, FleetControl } from "./run/fleet.js";
export { withRun, type Run } from "./run/run.js";
export { declaredResources, type Resources } from "./schedule/capacity.js";
export { groupsOf } from "./schedule/demands.js";
export { diskShortage } from "./schedule/disk.js";
export { TrialRecord } from "./trial/record.js";
export type { RunSettings, TrialSpec } from "./trial/spec.js";
export { variablesOf } from "./trial/variables.js";
