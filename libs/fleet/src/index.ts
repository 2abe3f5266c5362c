export { fleetModule, fleetTokens } from "./module.js";
export { addressOf, type FleetOptions } from "./shared/address.js";
export type { WorkerControl, WorkerSummary } from "./worker/worker.js";
