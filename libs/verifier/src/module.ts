import { PLUGIN_API_VERSION, definePlugin, defineVerifier, tokens } from "@benchgate/registry";
import { ContainerModule } from "inversify";

const testScript = defineVerifier({
  name: "test-script",
  description: "Runs the task's tests/test.sh and reads the reward that it writes",
  create: async () => ({ verify: (await import("./test-script/verify.js")).verify }),
});

const plugin = definePlugin({
  name: "benchgate/verifier",
  apiVersion: PLUGIN_API_VERSION,
  verifiers: [testScript],
});

export const verifierModule = new ContainerModule(({ bind }) => {
  bind(tokens.plugin).toConstantValue(plugin);
});
