export { JobFolder, LEDGER_FILE } from "./harbor/job-folder.js";
export { JobStats } from "./harbor/stats.js";
export { holdingJob, makeJobDir, namedJobDir, requireUnused } from "./job-dir.js";
export {
  MANIFEST_FILE,
  readManifest,
  writeManifest,
  type Manifest,
  type Outside,
  type Tags,
} from "./manifest.js";
export { pause } from "./read/files.js";
export { readFolder, readGate, type Folder } from "./read/read-results.js";
export { readTrialFiles } from "./read/trial-files.js";
export type { Adjustments, AgentChoice, JobRequest, PlannedSpec } from "./request.js";
export type { Store } from "./store.js";
export { variantsOf } from "./variants.js";
export { jobStoreToken, storeModule, type OpenStore } from "./module.js";
