export { Datasets } from "./datasets/datasets.js";
export { expandHome } from "./datasets/sources.js";
export { agentsOf } from "./job-agents.js";
export { warningsOf } from "./job-checks.js";
export { jobFileSchema, type JobFile } from "./job-file.js";
export { JobSecrets } from "./job-secrets.js";
export { adjustmentsOf, retryOf } from "./job-settings.js";
export {
  CONFIG_FILE,
  configForPath,
  configFromFile,
  misspelt,
  MISSPELT,
  parse,
  parseSettings,
  rootOf,
  settle,
} from "./load.js";
export { parseConfig } from "./parse.js";
export { parseJobFile } from "./job-edits.js";
export { jobFileModule } from "./module.js";
