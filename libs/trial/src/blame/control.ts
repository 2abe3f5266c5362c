import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Agent, Score } from "@benchgate/registry";
import { toFailure, type Failure, type Task, type Trial } from "@benchgate/task";
import { defaultRetry, withRetries } from "../retry/policy.js";
import { limitTime } from "../spec/time-limit.js";
import { TrialContext, type StepPlan } from "../state/context.js";
import { TrialRecord } from "../state/record.js";
import { linesRun } from "./test-lines.js";

/** A control's nop starts one command, so that it meets whatever keeps every agent from starting one. */
const NOP: Agent = {
  version: "1.0.0",
  async run({ sandbox }) {
    await sandbox.exec({ command: ["sh", "-c", ":"] });
    return { marks: [] };
  },
};

/** How the task's own reference fared, in a fresh sandbox, at the point where an agent's work broke the tests. */
export interface ControlResult extends Pick<Trial, "reward" | "rewards"> {
  agent: "oracle" | "nop";
  /** Null if the tests gave it a reward. */
  failure: Failure | null;
  /** For nop, the lines of `test.sh` that ran, if they could be noted. */
  lines: readonly string[];
}

/** Runs the task up to `step` with the oracle, or with nop where no oracle can run. It calls no model. */
export async function runControl(
  task: Task,
  { step, dir }: StepPlan,
  context: TrialContext,
  runTrial: (task: Task, context: TrialContext) => Promise<Score>,
): Promise<ControlResult> {
  const name = canRunOracle(task, context) ? "oracle" : "nop";
  const agent = name === "oracle" ? await context.dependencies.oracle() : NOP;
  const { identity, reading, taskDigest, settings } = context.spec;
  const spec = { identity: { ...identity, agent: name, model: null }, reading, taskDigest, settings };
  const { signal, onEvent } = context.control;
  // Its logs go beside the `verifier` folder of the trial or step that it is run for.
  const folder = join(dir, "control");
  // An oracle that never ends must not hold the job up.
  const limited = limitTime(task, settings.config);
  const hasSolution = name === "oracle";
  // A control has to reach the step, whatever it scores before it.
  const steps = limited.steps
    .slice(0, step ? task.steps.indexOf(step) + 1 : 0)
    .map((each) => ({ ...each, minReward: {}, hasSolution }));

  const tryOnce = async (): Promise<Trial> => {
    await rm(folder, { recursive: true, force: true });
    await mkdir(folder, { recursive: true });
    const record = new TrialRecord(spec.identity);
    const control = { dir: folder, signal, onEvent };
    const own = new TrialContext(spec, agent, context.dependencies, control, record, "control");
    return runTrial({ ...limited, steps, hasSolution }, own).then(
      (score) => record.scored(score),
      (error: unknown) => record.failed(toFailure(error)),
    );
  };
  const trial = await withRetries(tryOnce, { retry: defaultRetry(settings.config), signal, onEvent });
  signal.throwIfAborted();
  // The oracle's outputs are the task's answers, and a job's folder is often shared.
  for (const stepDir of ["", ...steps.map((each) => join("steps", each.name))])
    await rm(join(folder, stepDir, "artifacts"), { recursive: true, force: true });
  const { error, reward, rewards } = trial.steps?.at(-1) ?? trial;
  const lines = await linesRun(step ? join(folder, "steps", step.name) : folder);
  return { agent: name, failure: trial.error ?? error, reward, rewards, lines };
}

/** A job of model agents may lack the variables that only the oracle reads. */
function canRunOracle(task: Task, context: TrialContext): boolean {
  if (!task.hasSolution) return false;
  try {
    context.resolve(task.solution.env);
    return true;
  } catch {
    return false;
  }
}
