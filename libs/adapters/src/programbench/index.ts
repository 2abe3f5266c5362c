import { defineAdapter } from "@benchgate/registry";
import { optionsSchema } from "./options.js";

export { programbenchCheck as check } from "./check.js";
export { programbenchVerifier as verifier } from "./scoring/index.js";

export const adapter = defineAdapter({
  name: "programbench",
  description: "ProgramBench: rebuild a program from its executable and documentation",
  options: optionsSchema,
  create: async (services, options) => (await import("./adapter.js")).createAdapter(services, options),
});
