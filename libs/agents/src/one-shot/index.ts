import { defineAgent } from "@benchgate/registry";
import { optionsSchema } from "./options.js";

export const oneShot = defineAgent({
  name: "finance-zero",
  aliases: ["one-shot"],
  description: "Asks a model once for a Python script, and runs it once",
  options: optionsSchema,
  create: async (_services, options) => (await import("./agent.js")).oneShotAgent(options),
});
