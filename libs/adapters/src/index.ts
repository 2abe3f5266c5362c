import { definePlugin, PLUGIN_API_VERSION } from "@benchgate/registry";
import * as all from "./all.js";
import { programbenchCheck } from "./programbench/check.js";
import { programbenchVerifier } from "./programbench/scoring/index.js";

export const adaptersPlugin = definePlugin({
  name: "benchgate/adapters",
  apiVersion: PLUGIN_API_VERSION,
  adapters: Object.values(all),
  checks: [programbenchCheck],
  verifiers: [programbenchVerifier],
});
