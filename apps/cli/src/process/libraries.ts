// All that a command uses once it runs. It is loaded then, so that --help stays quick.
export { readSettings } from "@benchgate/job-file";
export { createInstance, worker } from "@benchgate/platform";
export * from "@benchgate/report";
export {
  decodeText,
  exitCodeOf,
  exitCodeOfGate,
  exitCodes,
  infrastructureError,
  messageOf,
  SCHEMA_VERSION,
  toFailure,
  usageError,
} from "@benchgate/task";
export * from "../init/index.js";
