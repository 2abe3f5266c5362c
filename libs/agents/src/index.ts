import { definePlugin, PLUGIN_API_VERSION } from "@benchgate/registry";
import * as all from "./all.js";

export const agentsPlugin = definePlugin({
  name: "benchgate/agents",
  apiVersion: PLUGIN_API_VERSION,
  agents: Object.values(all),
});
