export type { Adjustments } from "./job/adjust.js";
export type { AgentChoice } from "./job/agents.js";
export { readException } from "./job/harbor/exceptions.js";
export { defaultRetry, type RetryPolicy } from "./job/retry.js";
export { SET_UP_SEC } from "./trial/agent-phase.js";
