import { join } from "node:path";
import type { Score } from "@benchgate/registry";
import { taskOfStep, toFailure, turnsOf, type Task } from "@benchgate/task";
import { AgentSite } from "./agent-site.js";
import { BROKE_TESTS, zeroScore } from "./blame/blame.js";
import { runControl, type Control } from "./blame/control.js";
import type { TrialScope } from "./scope.js";
import { SET_UP_FAILED } from "./step-set-up.js";
import { combineScores, missedMinimum, type StepScore } from "./step-scores.js";
import { placesOf } from "./task-images.js";
import { Turn, type TurnPlan } from "./turn.js";

/** One trial, through its phases: build and start, then for each step setup, agent, collect and verify. */
export async function runTrial(task: Task, scope: TrialScope): Promise<Score> {
  scope.record.agentVersion = scope.parts.agent.version;
  // A missing variable must show before anything is paid for.
  for (const { verifier } of turnsOf(task)) {
    scope.resolve(verifier.env);
    scope.resolve(verifier.separate?.environment.env ?? {});
  }
  // So must a fault in a verifier's Compose file.
  for (const place of placesOf(task).slice(1)) await scope.parts.images.compositionOf(place);
  const site = new AgentSite(task, scope);
  try {
    if (task.steps.length > 0) return await runSteps(task, site, scope);
    const plan = { task, step: null, dir: scope.control.dir, isFirst: true, isLast: true };
    return await runTurn(task, plan, site, scope);
  } finally {
    await scope.close();
  }
}

async function runTurn(task: Task, plan: TurnPlan, site: AgentSite, scope: TrialScope): Promise<Score> {
  const control = (): Promise<Control> =>
    runControl({ task, step: plan.step, dir: plan.dir }, scope, runTrial);
  const score = await new Turn(plan, site, scope).score(control);
  scope.record.mark(...(score.marks ?? []));
  return score;
}

/** A step after one whose work wrecked the sandbox. Leaving it out would raise the mean over the steps. */
function wreckedStep(earlier: Score, { record, spec }: TrialScope): Promise<Score> {
  const message = "An earlier step's work left no sandbox to go on in.";
  record.mark({ kind: BROKE_TESTS, message });
  return Promise.resolve(zeroScore(earlier.rewards, spec.settings.config.rewardKey, message));
}

async function runSteps(task: Task, site: AgentSite, scope: TrialScope): Promise<Score> {
  const { record, control, spec } = scope;
  const scores: StepScore[] = [];
  const combine = (stop: string | null): Score =>
    combineScores(task, scores, stop, spec.settings.config.rewardKey ?? null);
  for (const step of task.steps) {
    const { name } = step;
    const plan = {
      task: taskOfStep(task, step),
      step,
      dir: join(control.dir, "steps", name),
      isFirst: step === task.steps[0],
      isLast: step === task.steps.at(-1),
    };
    try {
      const earlier = scores.at(-1);
      const score = await record.step(name, () =>
        earlier && site.isClosed ? wreckedStep(earlier, scope) : runTurn(task, plan, site, scope),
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
