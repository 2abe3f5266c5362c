import { token } from "@benchgate/registry";
import type { Executor } from "@benchgate/trial";
import type { Fleet } from "../schedule/fleet.js";

export const runnerTokens = {
  /** This machine's executor, behind the cache. */
  executor: token<Executor>("cachingExecutor"),
  /** Null unless the call's trials run on other machines. */
  fleet: token<Fleet | null>("fleet"),
};
