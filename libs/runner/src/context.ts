import type { Gateway, Registry, Services } from "@benchgate/registry";
import type { Executor } from "@benchgate/trial";
import type { ResultCache } from "./cache/result-cache.js";
import type { CallControl } from "./control.js";
import type { VariableAccess } from "./job/variable-access.js";
import type { Runs } from "./run/runs.js";
import type { Fleet } from "./schedule/fleet.js";

/** The services of a call, for the gate, the audit and the fleet until they have modules of their own. */
export interface RunContext extends CallControl {
  registry: Registry;
  services: Services;
  executor: Executor;
  cache: ResultCache;
  fleet: Fleet | null;
  gateway: Gateway;
  runs: Runs;
  variables: VariableAccess;
}
