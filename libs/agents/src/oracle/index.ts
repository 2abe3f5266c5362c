import { defineAgent } from "@benchgate/registry";

export const oracle = defineAgent({
  name: "oracle",
  description: "Runs the task's own solution/solve.sh",
  create: async () => ({ version: "1.0.0", free: true, run: (await import("./run.js")).runSolution }),
});
