import { definePlugin, PLUGIN_API_VERSION, pluginTokens } from "@benchgate/registry";
import { ContainerModule } from "inversify";
import { daytonaSandbox } from "./daytona/index.js";
import { dockerSandbox } from "./docker/index.js";
import { localSandbox } from "./local/index.js";

export const sandboxPlugin = definePlugin({
  name: "benchgate/sandbox",
  apiVersion: PLUGIN_API_VERSION,
  sandboxes: [dockerSandbox, localSandbox, daytonaSandbox],
});

export const sandboxModule = new ContainerModule(({ bind }) => {
  bind(pluginTokens.plugin).toConstantValue(sandboxPlugin);
});
