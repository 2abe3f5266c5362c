import { tokens, type Registry } from "@benchgate/registry";
import { SCHEMA_VERSION } from "@benchgate/task";
import type { Container, ContainerModule } from "inversify";
import { audit } from "./commands/audit.js";
import { check } from "./commands/check.js";
import { convert } from "./commands/convert.js";
import { doctor } from "./commands/doctor.js";
import { gateWithReport } from "./commands/gate.js";
import { parity } from "./commands/parity.js";
import { prune } from "./commands/prune.js";
import { resume } from "./commands/resume.js";
import { run } from "./commands/run.js";
import { score } from "./commands/score.js";
import { trust } from "./commands/trust.js";
import { view } from "./commands/view.js";
import type { CallOptions } from "./container/call.js";
import { createContainer } from "./container/compose.js";
import { withPluginsOfPaths } from "./container/configured.js";
import { hostOf } from "./container/host.js";
import type { Benchgate, BenchgateOptions } from "./methods.js";

export { builtInRegistry } from "./container/compose.js";

/**
 * `createBenchgate` without its check of options, for the apps, which pass their flags along with them. Tests give
 * `overrides` to rebind services.
 */
export function createInstance(
  options: BenchgateOptions = {},
  overrides: readonly ContainerModule[] = [],
): Benchgate {
  let instance: Promise<Container> | undefined;
  const method =
    <Options, Output>(command: (instance: Container, options: Options) => Promise<Output>) =>
    async (request = {} as Options): Promise<Output> =>
      command(await (instance ??= createContainer(hostOf(options), options.plugins, overrides)), request);

  return {
    check: method(check),
    run: method(run),
    resume: method(resume),
    gate: method(gateWithReport),
    audit: method(audit),
    convert: method(convert),
    score: method(score),
    parity: method(parity),
    view: method(view),
    doctor: method(doctor),
    prune: method(prune),
    trust: method(trust),
    plugins: method(async (container, request: CallOptions) => ({
      schemaVersion: SCHEMA_VERSION,
      entries: (await withPluginsOfPaths(container, request)).get(tokens.registry).list(),
    })),
  };
}

/** What the built-in plugins and an instance's own add. */
export async function loadRegistry(options: BenchgateOptions): Promise<Registry> {
  return (await createContainer(hostOf(options), options.plugins)).get(tokens.registry);
}
