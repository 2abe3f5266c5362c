// What the apps use: the public library, and what it takes to show its results.
export * from "./action/index.js";
export { worker } from "./commands/worker.js";
export { parseSettings } from "./config/load.js";
export * from "./exit-codes.js";
export * from "./init/index.js";
export { createInstance, startPlatform } from "./instance.js";
export * from "./library.js";
export * from "./remote/index.js";
export * from "@benchgate/report";
export {
  decodeText,
  infrastructureError,
  messageOf,
  SCHEMA_VERSION,
  toFailure,
  usageError,
} from "@benchgate/task";
