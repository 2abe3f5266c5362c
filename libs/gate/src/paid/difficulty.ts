import type { Config } from "@benchgate/config";
import {
  measuresDifficulty,
  noAnswerMark,
  REWARD_ROUNDING,
  summarize,
  type Failure,
  type Finding,
  type GatedTask,
  type Trial,
} from "@benchgate/task";

type Rules = Config["gate"];

const NOT_MEASURED = "difficulty-not-measured";

/** What `tooEasy: error` asks of every task. */
export interface RequiredBaseline {
  agent: string;
  /** The models that `gate.agents` gives it. With none, any model serves. */
  models: readonly string[];
  attempts: number;
}

/** What the baseline's trials say of their task, for each of its models. */
export function difficultyFindings(trials: readonly Trial[], rules: Rules): Finding[] {
  return byModel(trials, rules.baseline).flatMap((own): Finding[] => {
    const [summary] = summarize(own);
    // The attempts that happened to be scored are no fair sample.
    if (!summary || summary.mean === null || summary.scored < summary.total) return [];
    const { agent, model, mean, scored } = summary;
    if (mean >= rules.baselineMax - REWARD_ROUNDING) {
      const score = `${Number(mean.toFixed(3))}${scored > 1 ? ` over ${scored} attempts` : ""}`;
      const message = `The task may be too easy: ${labelOf(agent, model)} scored ${score}.`;
      return [{ rule: "too-easy", severity: rules.tooEasy, message }];
    }
    const cause = noAnswerIn(own);
    return cause === null
      ? []
      : [{ rule: NOT_MEASURED, severity: "warning", message: `Difficulty not measured: ${cause}` }];
  });
}

/** Why a task that has passed all else cannot pass, if the baseline that it needs has not shown it to be hard. */
export function unmetRequirement(trials: readonly Trial[], required: RequiredBaseline): Failure | null {
  const { agent, models } = required;
  const groups = byModel(trials, agent);
  const needed = models.length > 0 ? models : groups.map(([first]) => first?.model ?? null);
  const [cause] = (needed.length > 0 ? needed : [null]).flatMap(
    (model) => shortfall(groups.find(([first]) => first?.model === model) ?? [], model, required) ?? [],
  );
  if (cause === undefined) return null;
  const message = `Difficulty not measured, which gate.tooEasy: error requires: ${cause}`;
  return { kind: NOT_MEASURED, owner: "usage", message };
}

/** Whether the task's baseline gave no answer, or was required and did not run. */
export function lacksBaseline({ findings, error }: GatedTask): boolean {
  return error?.kind === NOT_MEASURED || findings.some(({ rule }) => rule === NOT_MEASURED);
}

function shortfall(own: readonly Trial[], model: string | null, required: RequiredBaseline): string | null {
  const { agent, attempts } = required;
  const label = labelOf(agent, model);
  if (own.length === 0) {
    const entry = model === null ? agent : `${agent}:${model}`;
    return `the baseline, ${label}, did not run. Have ${entry} among the agents (--agents, agents= or gate.agents).`;
  }
  const skipped = own.find(({ status }) => status === "skipped");
  if (skipped) return `${label} was skipped. ${skipped.marks.map(({ message }) => message).join(" ")}`;
  if (own.length < attempts)
    return `${label} made ${own.length} of the ${attempts} attempts that gate.attempts asks for. Leave out -k or attempts=.`;
  if (own.every(measuresDifficulty)) return null;
  return noAnswerIn(own) ?? `not every attempt of ${label} was scored.`;
}

function noAnswerIn(own: readonly Trial[]): string | null {
  for (const trial of own) {
    const mark = noAnswerMark(trial);
    if (mark)
      return `${labelOf(trial.agent, trial.model)} gave no answer (${mark.kind}), which is no evidence that the task is hard. ${mark.message} To ask again, give --no-cache or fresh.`;
  }
  return null;
}

function byModel(trials: readonly Trial[], agent: string): Trial[][] {
  const own = trials.filter((trial) => trial.agent === agent);
  return [...new Set(own.map(({ model }) => model))].map((model) => own.filter((it) => it.model === model));
}

function labelOf(agent: string, model: string | null): string {
  return model === null ? agent : `${agent} on ${model}`;
}
