export type { NamedConfig, OnServer } from "./configuration/configurer.js";
export { Gate } from "./gate.js";
export { gateModule, stagesModule } from "./module.js";
export { paidAgentsOf, type PaidRequest } from "./paid/plan.js";
export { GateProgress } from "./progress.js";
