import { ContainerModule } from "inversify";
import { definePlugin, PLUGIN_API_VERSION, tokens } from "@benchgate/registry";
import type { Adapter, Check, Definition, Verifier } from "@benchgate/registry";
import * as all from "./all.js";

/** What the `index.ts` of each adapter's folder exports. */
interface Folder {
  adapter: Definition<Adapter>;
  check?: Definition<Check>;
  verifier?: Definition<Verifier>;
}

const folders: Folder[] = Object.values(all);

export const adaptersPlugin = definePlugin({
  name: "benchgate/adapters",
  apiVersion: PLUGIN_API_VERSION,
  adapters: folders.map(({ adapter }) => adapter),
  checks: folders.flatMap(({ check }) => check ?? []),
  verifiers: folders.flatMap(({ verifier }) => verifier ?? []),
});

export const adaptersModule = new ContainerModule(({ bind }) => {
  bind(tokens.plugin).toConstantValue(adaptersPlugin);
});
