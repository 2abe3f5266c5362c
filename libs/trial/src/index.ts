export { budgetsOf, missingCredential } from "./agent/model-route.js";
export { SET_UP_SEC } from "./agent/phases.js";
export { diskShortage, FULL_DISK_MB } from "./disk/space.js";
export { executorToken, trialModule } from "./module.js";
export { causeOf, exceptionTypesOf, readException } from "./retry/harbor-exceptions.js";
export { defaultRetry, retryNotice, waitBeforeRetry, withRetries, type RetryPolicy } from "./retry/policy.js";
export { hasOuterState, withSeparateVerifier } from "./spec/environment-source.js";
export { guardOf } from "./spec/network.js";
export { agentOf, modelNeedsOf, needsOf, providerOf, verifierNameOf, verifierOf } from "./spec/plugins.js";
export type {
  AgentSettings,
  Executor,
  ImageControl,
  RunSettings,
  TrialControl,
  TrialScript,
  TrialSpec,
} from "./spec/spec.js";
export { defaultLimitText, isUnlimited, withTimeLimit } from "./spec/time-limit.js";
export { variablesOf, visibleVariables } from "./spec/variables.js";
export { TrialRecord } from "./state/record.js";
