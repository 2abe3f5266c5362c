import { defineAgent } from "@benchgate/registry";
import { codexOptions } from "./options.js";

export const codex = defineAgent({
  name: "codex",
  description: "OpenAI's Codex CLI, run in the sandbox",
  options: codexOptions,
  async create(services, options) {
    const [{ cliAgent }, { codexCli }] = await Promise.all([import("@benchgate/kit"), import("./cli.js")]);
    return cliAgent(services, codexCli(options));
  },
});
