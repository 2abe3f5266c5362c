import { join } from "node:path";
import type { Score } from "@benchgate/registry";
import { BROKE_TESTS, taskOfStep, toFailure, stepTasks, type Task } from "@benchgate/task";
import { AgentEnvironment } from "./agent/agent-environment.js";
import { SET_UP_FAILED } from "./agent/step-set-up.js";
import { zeroScore } from "./blame/blame.js";
import { runControl } from "./blame/control.js";
import { verifierSourcesOf } from "./spec/environment-source.js";
import type { StepPlan, TrialContext } from "./state/context.js";
import { StepRun } from "./step-run.js";
import { combineScores, missedMinimum, type StepScore } from "./verify/step-scores.js";

/** One trial, through its phases: build and start, then for each step setup, agent, collect and verify. */
export async function runTrial(task: Task, context: TrialContext): Promise<Score> {
  context.record.agentVersion = context.agent.version;
  // A missing variable must show before anything is paid for.
  for (const { verifier } of stepTasks(task)) {
    context.resolve(verifier.env);
    context.resolve(verifier.separate?.environment.env ?? {});
  }
  // A fault in a verifier's Compose file must show as early.
  for (const source of verifierSourcesOf(task)) await context.dependencies.images.compositionOf(source);
  const environment = new AgentEnvironment(task, context);
  try {
    if (task.steps.length > 0) return await runSteps(environment, context);
    const plan = { task, step: null, dir: context.control.dir, isLast: true };
    return await runStep(plan, environment, context);
  } finally {
    await context.close();
  }
}

async function runStep(plan: StepPlan, environment: AgentEnvironment, context: TrialContext): Promise<Score> {
  const score = await new StepRun(plan, environment, context).score(() =>
    runControl(environment.task, plan, context, runTrial),
  );
  context.record.mark(...(score.marks ?? []));
  return score;
}

/** A step after one whose work wrecked the sandbox. Leaving it out would raise the mean over the steps. */
function wreckedStep(earlier: Score, { record, spec }: TrialContext): Promise<Score> {
  const message = "An earlier step's work left no sandbox to go on in.";
  record.mark({ kind: BROKE_TESTS, message });
  return Promise.resolve(zeroScore(earlier.rewards, spec.settings.config.rewardKey, message));
}

async function runSteps(environment: AgentEnvironment, context: TrialContext): Promise<Score> {
  const { task } = environment;
  const { record, control, spec } = context;
  const scores: StepScore[] = [];
  const combine = (stop: string | null): Score =>
    combineScores(task, scores, stop, spec.settings.config.rewardKey ?? null);
  for (const step of task.steps) {
    const { name } = step;
    const plan = {
      task: taskOfStep(task, step),
      step,
      dir: join(control.dir, "steps", name),
      isLast: step === task.steps.at(-1),
    };
    try {
      const earlier = scores.at(-1);
      const score = await record.step(name, () =>
        earlier && environment.isClosed ? wreckedStep(earlier, context) : runStep(plan, environment, context),
      );
      scores.push({ name, ...score });
      const miss = missedMinimum(step, score);
      if (miss !== null) return combine(miss);
    } catch (error) {
      // This is the one error after which Harbor counts the steps before it.
      const { kind, message } = toFailure(error);
      if (kind === SET_UP_FAILED && task.rewardStrategy === "mean" && scores.length > 0)
        return combine(message);
      throw error;
    }
  }
  return combine(null);
}
