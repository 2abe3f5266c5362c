import { defineCheck } from "@benchgate/registry";

export const programbenchCheck = defineCheck({
  name: "programbench-invalid",
  description: "A ProgramBench task's tests.json or [metadata.programbench] cannot be read",
  create: () => ({
    severity: "error",
    async run({ task }) {
      if (task?.verifier.name !== "programbench") return [];
      return (await import("./benchmark/instance.js")).problemsOfTask(task);
    },
  }),
});
