import { randomUUID } from "node:crypto";
import {
  SCHEMA_VERSION,
  spendingOf,
  summarize,
  type Failure,
  type GateOutput,
  type Trial,
} from "@benchgate/task";

/** What the result says until the gate replaces it, so that it is true after SIGKILL too. */
const UNFINISHED: Failure = {
  kind: "unfinished",
  owner: "infrastructure",
  message: "This gate has not finished. If it is no longer running, it was killed: run it again.",
};

export function totalsOf(trials: readonly Trial[]): Pick<GateOutput, "summaries" | "costUsd"> {
  const { usage, costUsd } = spendingOf(trials);
  return { summaries: summarize(trials), costUsd: usage ? costUsd : 0 };
}

export function unfinishedOutput({ pr, dryRun }: Pick<GateOutput, "pr" | "dryRun">): GateOutput {
  return {
    schemaVersion: SCHEMA_VERSION,
    runId: randomUUID(),
    runDir: null,
    pr,
    headSha: null,
    baseSha: null,
    dryRun,
    verdict: "error",
    error: UNFINISHED,
    notices: [],
    findings: [],
    tasks: [],
    difficultyMeasured: false,
    ...totalsOf([]),
    startedAt: new Date().toISOString(),
    finishedAt: null,
  };
}
