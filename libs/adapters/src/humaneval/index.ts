import { defineAdapter } from "@benchgate/registry";
import { humanevalOptions } from "./options.js";

export const adapter = defineAdapter({
  name: "humaneval",
  description: "OpenAI's HumanEval: 164 Python functions to complete",
  options: humanevalOptions,
  create: async (services, options) => (await import("./adapter.js")).humanevalAdapter(services, options),
});
