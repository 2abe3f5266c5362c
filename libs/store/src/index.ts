export { holdingJob, LEDGER_FILE, makeJobDir, namedJobDir, requireUnused } from "./job/job-dir.js";
export {
  MANIFEST_FILE,
  readManifest,
  writeManifest,
  type Manifest,
  type Outside,
  type Tags,
} from "./job/manifest.js";
export type { Adjustments, AgentChoice, JobRequest, PlannedSpec } from "./job/request.js";
export { variantsOf } from "./job/variants.js";
export { jobStoreToken, storeModule, type OpenStore, type Store } from "./module.js";
export { pause } from "./read/files.js";
export { readFolder, readGate, type Folder } from "./read/read-folder.js";
export { readTrialFiles } from "./read/trial-logs.js";
export { JobStats } from "./write/job-stats.js";
