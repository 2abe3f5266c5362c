import { definePlugin, PLUGIN_API_VERSION, tokens } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import * as humaneval from "./humaneval/index.js";
import * as programbench from "./programbench/index.js";

const plugin = definePlugin({
  name: "benchgate/adapters",
  apiVersion: PLUGIN_API_VERSION,
  adapters: [humaneval.adapter, programbench.adapter],
  checks: [programbench.check],
  verifiers: [programbench.verifier],
});

export const adaptersModule = new ContainerModule(({ bind }) => {
  bind(tokens.plugin).toConstantValue(plugin);
});
