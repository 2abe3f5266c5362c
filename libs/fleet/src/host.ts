import type { RunContext } from "@benchgate/runner";

/** The wired parts of the benchgate instance that a client or a worker runs in. */
export type Host = Omit<RunContext, "signal" | "onEvent">;
