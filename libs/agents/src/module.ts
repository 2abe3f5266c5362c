import { definePlugin, PLUGIN_API_VERSION, tokens } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import { claudeCode } from "./claude-code/index.js";
import { codex } from "./codex/index.js";
import { geminiCli } from "./gemini-cli/index.js";
import { nop } from "./nop/index.js";
import { oneShot } from "./one-shot/index.js";
import { oracle } from "./oracle/index.js";
import { submission } from "./submission/index.js";

const plugin = definePlugin({
  name: "benchgate/agents",
  apiVersion: PLUGIN_API_VERSION,
  agents: [claudeCode, codex, geminiCli, nop, oneShot, oracle, submission],
});

export const agentsModule = new ContainerModule(({ bind }) => {
  bind(tokens.plugin).toConstantValue(plugin);
});
