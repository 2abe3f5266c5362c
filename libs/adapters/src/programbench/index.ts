import { defineAdapter, defineCheck, defineVerifier } from "@benchgate/registry";
import { optionsSchema } from "./benchmark/options.js";
import { scoringOptions } from "./scoring/options.js";

export const adapter = defineAdapter({
  name: "programbench",
  description: "ProgramBench: rebuild a program from its executable and documentation",
  options: optionsSchema,
  create: async (services, options) => (await import("./adapter.js")).createAdapter(services, options),
});

export const verifier = defineVerifier({
  name: "programbench",
  description: "Compiles a ProgramBench submission and runs each test branch in a fresh sandbox",
  options: scoringOptions,
  create: async (services, options) =>
    (await import("./scoring/verifier.js")).createVerifier(services, options),
});

export const check = defineCheck({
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
