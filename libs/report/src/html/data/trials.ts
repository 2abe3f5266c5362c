import { groupBy, isControl, summarize, type Summary, type Trial } from "@benchgate/task";
import { formatCost, scoredOtherTasks } from "../../summaries.js";
import { agentLabel, count, formatReward, testsOf } from "../../words.js";
import type { AgentRow, Evidence, HeatRow, JudgedTask, TrialRow } from "../page/page-data.js";
import { statusOf, toCell } from "./cells.js";
import { failureMessages, message, shown } from "./messages.js";

export function trialRow(trial: Trial, evidence: Evidence | null): TrialRow {
  const { usage } = trial;
  const start = Date.parse(trial.startedAt);
  const otherRewards = Object.entries(trial.rewards ?? {}).filter(([key]) => key !== "reward");
  const facts = [
    ["data set", trial.dataset ?? null],
    ["sandbox", trial.sandbox],
    ["agent version", trial.agentVersion],
    ["cached", trial.cached ? "yes" : null],
    ...otherRewards,
    ...Object.entries(trial.details),
  ] as const;
  return {
    name: trial.name,
    task: trial.taskPath,
    agent: agentLabel(trial),
    attempt: trial.attempt,
    status: statusOf(trial),
    reward: trial.reward,
    tests: testsOf(trial),
    cached: trial.cached,
    ms: Date.parse(trial.finishedAt) - start,
    tokens: usage ? `${usage.inputTokens} in, ${usage.outputTokens} out` : "",
    cost: formatCost(trial),
    phases: trial.phases.map(({ phase, startedAt, finishedAt }) => [
      phase,
      Date.parse(startedAt) - start,
      Date.parse(finishedAt) - Date.parse(startedAt),
    ]),
    facts: facts.flatMap(([name, value]) => (value === null ? [] : [[name, shown(String(value), 200)]])),
    messages: [
      ...failureMessages(trial.error),
      ...trial.marks.map((note) => message("plain", "mark", note.message, note.kind)),
      ...trial.warnings.map((note) => message("warn", "warning", note.message, note.kind)),
    ],
    steps: (trial.steps ?? []).map((step) => ({
      name: shown(step.name, 200),
      status: statusOf({ status: "error", reward: step.reward }),
      reward: step.reward,
      facts: [step.tests && `${testsOf(step)} tests`, formatCost(step)].filter(Boolean).join(" · "),
      messages: [
        ...failureMessages(step.error),
        ...step.marks.map((note) => message("plain", "mark", note.message, note.kind)),
      ],
    })),
    evidence,
  };
}

/** The oracle and nop first. They are compared with each other, and take no task from the others' comparison. */
export function agentRows(trials: readonly Trial[]): AgentRow[] {
  const rank = ({ agent }: AgentRow): number => ["nop", "oracle"].indexOf(agent);
  return [...groupBy(trials, ({ agent }) => isControl(agent)).values()]
    .flatMap(comparedRows)
    .sort((a, b) => rank(b) - rank(a) || a.label.localeCompare(b.label, "en"));
}

/** Rows whose means are over the same tasks. An agent that was skipped everywhere has none. */
function comparedRows(trials: readonly Trial[]): AgentRow[] {
  const ran = groupBy(
    trials.filter(({ status }) => status !== "skipped"),
    agentLabel,
  );
  const summaries = summarize(trials);
  const narrowed = scoredOtherTasks(summaries);
  return summaries.flatMap((summary): AgentRow[] => {
    const { agent, model, scored, total, meanWithTaskErrors, usage, costUsd } = summary;
    const label = agentLabel(summary);
    const runs = ran.get(label)?.length;
    if (!runs) return [];
    const { mean, interval } = summary.common?.tasks ? summary.common : summary;
    const passes = Object.entries(summary.passAtK).map(([k, p]) => `pass@${k}: ${formatReward(p)}`);
    const remarks = [...(narrowed ? commonRemarks(summary) : []), ...(passes.length > 1 ? passes : [])];
    if (meanWithTaskErrors !== null)
      remarks.push(`${formatReward(meanWithTaskErrors)} with the task's errors as 0`);
    const usdPerTrial = costUsd === null ? null : costUsd / runs;
    const cost = formatCost({ usage, costUsd: usdPerTrial });
    return [{ label, agent, model, mean, interval, scored, total, remarks, usdPerTrial, cost }];
  });
}

function commonRemarks({ common, mean, tasks = 0 }: Summary): string[] {
  if (!common || mean === null) return [];
  if (common.tasks === 0) return ["not comparable: no task was scored by every agent"];
  return [
    `over the ${count(common.tasks, "task")} that every agent scored`,
    `on its own ${count(tasks, "task")}: ${formatReward(mean)}`,
  ];
}

/** A row for each task, also for one that was judged without a trial. */
export function heatRows(trials: readonly Trial[], judged: readonly JudgedTask[]): HeatRow[] {
  const byTask = groupBy(trials.entries(), ([, trial]) => trial.taskPath);
  const verdicts = new Map(judged.map((task) => [task.task, task]));
  return [...new Set([...verdicts.keys(), ...byTask.keys()])].map((task) => {
    const { verdict = null, messages = [] } = verdicts.get(task) ?? {};
    const rules = messages.flatMap(({ tone, name }) => (tone !== "plain" && name ? [name] : []));
    const byAgent = groupBy(byTask.get(task) ?? [], ([, trial]) => agentLabel(trial));
    return {
      task,
      verdict,
      rules: [...new Set(rules)],
      cells: [...byAgent].map(([agent, entries]) => ({
        agent,
        ...toCell(entries.map(([, trial]) => trial)),
        trials: entries.map(([index]) => index),
      })),
    };
  });
}
