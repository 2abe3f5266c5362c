import assert from "node:assert/strict";
import { createPart, pluginCase, type PluginCase } from "./case.js";
import { assertOurFailure, lost, overriding, rewardOf } from "./trials.js";

/** What every verifier must do. The subject's `task` holds the files that the verifier judges by. */
export const verifierConformance: readonly PluginCase[] = [
  pluginCase("gives the solution more than it gives no work", async (subject, bench) => {
    const [verifier, path] = [await createPart("verifiers", subject), await bench.writeTask()];
    const [solved] = await bench.trials("verifiers", verifier, { path, agent: "oracle" });
    const [idle] = await bench.trials("verifiers", verifier, { path, agent: "nop" });
    const [best, least] = [rewardOf(solved), rewardOf(idle)];
    assert.ok(best > least, `The oracle got ${best}, and nop ${least}.`);
  }),

  pluginCase(
    "gives the same work the same score, and counts no more passes than tests",
    async (subject, bench) => {
      const [verifier, path] = [await createPart("verifiers", subject), await bench.writeTask()];
      const trials = await bench.trials("verifiers", verifier, { path, agent: "oracle", attempts: 2 });
      const [first, second] = trials.map((trial) => [rewardOf(trial), trial.rewards, trial.tests]);
      assert.deepEqual(first, second);
      for (const { tests } of trials) assert.ok(!tests || (tests.passed >= 0 && tests.passed <= tests.total));
    },
  ),

  pluginCase("never turns a sandbox's failure into a score", async (subject, bench) => {
    const verifier = await createPart("verifiers", subject);
    const cutOff = overriding(verifier, {
      verify(context) {
        const sandbox = lost(context.sandbox, () => undefined);
        const sandboxes = overriding(context.sandboxes, {
          start: () => Promise.resolve(sandbox),
          snapshot: () => sandbox.snapshot(),
        });
        return verifier.verify({ ...context, sandbox, sandboxes, fetchLogs: () => Promise.resolve(false) });
      },
    });
    const path = await bench.writeTask();
    const [trial] = await bench.trials("verifiers", cutOff, { path, agent: "oracle" });
    assertOurFailure(trial);
  }),
];
