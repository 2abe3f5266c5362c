import { defineAgent } from "@benchgate/registry";
import { claudeCodeOptions } from "./options.js";

export const claudeCode = defineAgent({
  name: "claude-code",
  description: "Anthropic's Claude Code, run in the sandbox",
  options: claudeCodeOptions,
  async create(services, options) {
    const [{ cliAgent }, { claudeCodeCli }] = await Promise.all([
      import("@benchgate/kit"),
      import("./cli.js"),
    ]);
    return cliAgent(services, claudeCodeCli(options));
  },
});
