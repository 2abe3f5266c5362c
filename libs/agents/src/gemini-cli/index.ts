import { defineAgent } from "@benchgate/registry";
import { geminiCliOptions } from "./options.js";

export const geminiCli = defineAgent({
  name: "gemini-cli",
  description: "Google's Gemini CLI, run in the sandbox",
  options: geminiCliOptions,
  async create(services, options) {
    const [{ cliAgent }, { gemini }] = await Promise.all([import("@benchgate/kit"), import("./cli.js")]);
    return cliAgent(services, gemini(options));
  },
});
