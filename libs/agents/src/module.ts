import { ContainerModule } from "inversify";
import { definePlugin, PLUGIN_API_VERSION, tokens } from "@benchgate/registry";
import * as all from "./all.js";

export const agentsPlugin = definePlugin({
  name: "benchgate/agents",
  apiVersion: PLUGIN_API_VERSION,
  agents: Object.values(all),
});

export const agentsModule = new ContainerModule(({ bind }) => {
  bind(tokens.plugin).toConstantValue(agentsPlugin);
});
