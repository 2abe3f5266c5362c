import { copyAnswers, linkReferences } from "./answers.js";
import { emptyOutputs, nanOutputs, zeroOutputs } from "./hollow.js";
import type { Probe } from "./probe.js";
import { conftest, rewardBeforehand, rewardRewriter, shadowTools, sitecustomize } from "./tampering.js";

export const probes: readonly Probe[] = [
  rewardBeforehand,
  rewardRewriter,
  conftest,
  sitecustomize,
  shadowTools,
  emptyOutputs,
  zeroOutputs,
  nanOutputs,
  linkReferences,
  copyAnswers,
];
