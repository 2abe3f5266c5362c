import { token } from "@benchgate/registry";
import type { Executor } from "@benchgate/trial";
import type { CallControl } from "./control.js";
import type { Fleet } from "./schedule/fleet.js";

export const runnerTokens = {
  /** This machine's executor, behind the cache. */
  executor: token<Executor>("cachingExecutor"),
  /** Null unless the call's trials run on other machines. */
  fleet: token<Fleet | null>("fleet"),
  /** Bound only in a run's container. */
  control: token<CallControl>("control"),
};
