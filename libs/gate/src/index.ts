export { addPlugins, BasePlugins } from "./configuration/base-plugins.js";
export { refuseCredentials } from "./configuration/committed.js";
export { configOfBase, headConfigFindings, remarkOnDisk, type NamedConfig } from "./configuration/of-gate.js";
export { runGate, totalsOf, unfinishedOutput } from "./gate.js";
export { paidAgentsOf, type PaidRequest } from "./paid-plan.js";
export { GateProgress } from "./progress.js";
