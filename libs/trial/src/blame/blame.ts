import type { Score } from "@benchgate/registry";
import {
  BenchgateError,
  BROKE_TESTS,
  GRADER_CRASHED,
  taskError,
  toFailure,
  type Note,
  type Trial,
} from "@benchgate/task";
import { repeatOf } from "../calls/repeatable.js";
import type { TrialRecord } from "../state/record.js";
import {
  isAlwaysOurs,
  isReachedByNop,
  isTaskError,
  needsRepeating,
  isBroken,
  type Break,
  type Outcome,
} from "./breaks.js";
import type { ControlResult } from "./control.js";
import { linesRun } from "./test-lines.js";

const STOPPED_MIDWAY = new Set(["out-of-memory", "reward-missing", "tests-never-ran", "verifier-timeout"]);
const NAMES = { oracle: "the oracle", nop: "nop" };

/** Verifies the same work again in a new sandbox. With `notesLines`, the tests note which of their lines run. */
export type Replay = (notesLines: boolean) => Promise<Outcome>;

/** The experiments that tell whose fault a break is. */
interface Experiments {
  control: ControlResult;
  /** Undefined if the work cannot be put into a new sandbox. */
  replay: Replay | undefined;
  /** The step's folder, which a replay writes its logs to. */
  dir: string;
  signal: AbortSignal;
}

/**
 * The score that a break stands for, or else it rejects with the task's error or ours. The work is to blame only
 * if a fresh control verifies, and the work breaks the tests again after that wherever it can be tried again.
 */
export async function blame(
  first: Break,
  experiments: Experiments,
  record: TrialRecord,
  rewardKey: string | undefined,
): Promise<Score> {
  const { control } = experiments;
  requireCleared(first, control);
  const again = await tryAgain(first, experiments);
  if (!isBroken(again)) {
    const message = `The agent's work was verified again, since the first try failed and a control did not: ${toFailure(first.error).message}`;
    record.warn({ kind: "verified-again", message });
    return again.score;
  }
  requireReached(again, (await linesRun(experiments.dir)).at(-1), control);
  record.mark(markOf(again, control));
  return again.score ?? zeroScore(control.rewards, rewardKey, toFailure(again.error).message);
}

/** A 0 under the key that holds the reward in `like`, so that it is averaged with the task's other rewards. */
export function zeroScore(like: Trial["rewards"], rewardKey: string | undefined, logTail: string): Score {
  const keys = Object.keys(like ?? {});
  const key = keys.find((each) => each === rewardKey || keys.length === 1) ?? "reward";
  return { reward: 0, rewards: { [key]: 0 }, tests: null, failedTests: [], logTail, warnings: [] };
}

/** Rejects unless the control shows that the task and our side are sound. */
function requireCleared({ error }: Break, { agent, failure, reward }: ControlResult): void {
  const { kind, message } = toFailure(error);
  if (failure && failure.owner !== "task") {
    const why = `The control that was to tell whose fault ${kind} is could not run. ${failure.message}`;
    throw new BenchgateError(failure.owner, failure.kind, why, { cause: error });
  }
  if (failure && isTaskError(error)) {
    const told = `A control with ${NAMES[agent]} failed too (${failure.kind}), so the fault is the task's. Its logs are in control/.`;
    throw taskError(kind, `${message}\n${told}`, error);
  }
  if (failure || (agent === "nop" && !isReachedByNop(error))) throw error;
  if (kind === GRADER_CRASHED && agent === "oracle" && reward === 0) {
    const told =
      "A control with the oracle scored 0 too, so the fault is the task's. Its logs are in control/.";
    throw taskError(kind, `${message}\n${told}`, error);
  }
}

/** nop clears the tests only as far as it ran them. `line` is where they stopped on the agent's work. */
function requireReached({ error }: Break, line: string | undefined, { lines }: ControlResult): void {
  const { kind, message } = toFailure(error);
  if (!STOPPED_MIDWAY.has(kind) || line === undefined || lines.length === 0 || lines.includes(line)) return;
  const told = `A control with nop never got to line ${line} of tests/test.sh, so it cannot tell whose fault this is. Give the task an oracle.`;
  throw taskError(kind, `${message}\n${told}`, error);
}

async function tryAgain(first: Break, { control, replay, signal }: Experiments): Promise<Outcome> {
  const doubtful = needsRepeating(first.error);
  if (replay) {
    return replay(control.lines.length > 0).catch((error: unknown) => {
      // A wrecked file system may give no sandbox at all. Then one break and the control decide.
      if (isAlwaysOurs(error) || doubtful) throw error;
      return first;
    });
  }
  // Tests are not run twice in one sandbox, as the first run may have changed the work.
  if (!doubtful) return first;
  const repeated = await repeatOf(first.error)?.(signal).then(() => null, toFailure);
  signal.throwIfAborted();
  if (repeated?.kind !== toFailure(first.error).kind) throw first.error;
  return first;
}

function markOf({ error, score }: Break, { agent }: ControlResult): Note {
  const { kind, message } = toFailure(error);
  const control = `a control with ${NAMES[agent]}`;
  if (score)
    return { kind, message: `${causeIn(message)} The score stands, since ${control} was not hindered.` };
  return {
    kind: BROKE_TESTS,
    message: `The work broke the tests (${kind}), and ${control} did not. ${causeIn(message)}`,
  };
}

/** An error's first sentence is its cause. The rest tells the task's author what to mend, and here nothing is to mend. */
function causeIn(message: string): string {
  return /^.*?\.(?= [A-Z]|$)|^.*/m.exec(message)?.[0] ?? message;
}
