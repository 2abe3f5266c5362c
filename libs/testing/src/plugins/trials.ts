import assert from "node:assert/strict";
import { bindMethods, type Sandbox } from "@benchgate/registry";
import { infrastructureError, type Trial } from "@benchgate/task";

/** `target` with some members replaced. The others still run on it, private fields and all. */
export function overriding<T extends object>(target: T, changes: Partial<T>): T {
  return { ...bindMethods(target), ...changes };
}

/** A sandbox as it is once its engine has died. */
export function lost(sandbox: Sandbox, onUse: () => void): Sandbox {
  const fail = (): Promise<never> => {
    onUse();
    return Promise.reject(
      infrastructureError("sandbox-gone", "The conformance suite took the sandbox away."),
    );
  };
  return overriding(sandbox, { exec: fail, upload: fail, download: fail, snapshot: fail });
}

export function rewardOf(trial: Trial | undefined): number {
  const reward = trial?.reward;
  assert.ok(
    typeof reward === "number",
    `The trial was not scored: ${trial?.error?.message ?? "it was skipped"}`,
  );
  return reward;
}

export function assertOurFailure(trial: Trial | undefined): void {
  assert.equal(
    trial?.error?.owner,
    "infrastructure",
    "The sandbox failed, and the trial did not end in that error. Let a sandbox's rejections through.",
  );
}
