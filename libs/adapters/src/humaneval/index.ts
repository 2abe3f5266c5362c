import { defineAdapter } from "@benchgate/registry";
import { humanevalOptions } from "./options.js";

export const adapter = defineAdapter({
  name: "humaneval",
  description: "OpenAI's HumanEval: 164 Python functions to complete",
  options: humanevalOptions,
  async create(services, options) {
    const { humanevalAdapter } = await import("./adapter.js");
    return humanevalAdapter(services, options);
  },
});
