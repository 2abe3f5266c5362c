export type { SandboxCase, SandboxSubject } from "./sandbox/case.js";
export { sandboxConformance } from "./sandbox/conformance.js";
export type * from "./model/script.js";
export { startScriptedModel, type ScriptedModel, type ScriptedModelOptions } from "./model/server.js";
export { adapterConformance, type AdapterSubject } from "./plugins/adapters.js";
export { agentConformance, type AgentSubject } from "./plugins/agents.js";
export { createPart, type PluginCase, type PluginSubject } from "./plugins/case.js";
export { checkConformance, type CheckSubject } from "./plugins/checks.js";
export { verifierConformance } from "./plugins/verifiers.js";
