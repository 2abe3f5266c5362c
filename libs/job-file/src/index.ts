export {
  CONFIG_FILE,
  configForPath,
  configFromFile,
  misspelt,
  MISSPELT,
  readConfig,
  rootOf,
} from "./config/load.js";
export { settle } from "./config/settle.js";
export { readJobFile } from "./job/load.js";
export { jobFileSchema } from "./job/schema.js";
export { jobFileModule } from "./module.js";
export { JobRequests, type JobOptions } from "./request/job-requests.js";
export { JobSecrets } from "./request/secrets.js";
export { jobTrustToken, type ConfigInUse, type JobTrust, type TrustCall } from "./request/trust.js";
export { readSettings } from "./yaml/load.js";
