import { parseConfig } from "./config/parse.js";

export { CONFIG_FILE, configForPath, configFromFile, misspelt, MISSPELT, rootOf } from "./config/load.js";
export { parseConfig } from "./config/parse.js";
export { settle } from "./config/settle.js";
export { parseJobFile } from "./job/parse.js";
export { jobFileSchema } from "./job/schema.js";
export { jobFileModule } from "./module.js";
export { JobRequests, type JobOptions } from "./request/job-requests.js";
export { JobSecrets } from "./request/secrets.js";
export { jobTrustToken, type ConfigInUse, type JobTrust, type TrustCall } from "./request/trust.js";
export { parseSettings } from "./yaml/parse.js";

export const parse = (...args: Parameters<typeof parseConfig>): Promise<ReturnType<typeof parseConfig>> =>
  Promise.resolve().then(() => parseConfig(...args));
