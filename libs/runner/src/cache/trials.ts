import type { Trial, TrialIdentity } from "@benchgate/task";

/** A score after a lost network may be the network's doing, and differ next time. */
export function isSound({ status, warnings, marks }: Trial): boolean {
  return status === "scored" && ![...warnings, ...marks].some(({ kind }) => kind === "network-lost");
}

/** An earlier trial in the place of this one. It keeps its times, and costs this run nothing. */
export function asCached(trial: Trial, identity: Partial<TrialIdentity>): Trial {
  return { ...trial, ...identity, cached: true, usage: null, costUsd: trial.usage ? 0 : null };
}
