import { defineStage } from "@benchgate/registry";
import { freeStageFindings } from "@benchgate/runner";
import type { InternalContext } from "../loop/internals.js";

export const oracleAndNop = defineStage({
  name: "oracle-and-nop",
  description: "The solution passes the tests, and doing nothing does not",
  create: () => ({
    paid: false,
    async run(tasks, gate: InternalContext) {
      const trials = await gate.runTrials(tasks, { agents: ["oracle", "nop"] });
      return tasks.map(({ path }) => {
        const own = trials.filter(({ taskPath }) => taskPath === path);
        return { path, findings: freeStageFindings(own, gate.internal.config.gate) };
      });
    },
  }),
});
