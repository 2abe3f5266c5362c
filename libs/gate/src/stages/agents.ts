import { defineStage, type StageResult, type StageTask } from "@benchgate/registry";
import { hasErrors, type Trial } from "@benchgate/task";
import { defaultLimitText, isUnlimited } from "@benchgate/trial";
import type { InternalContext } from "../loop/internals.js";
import { difficultyFindings, unmetRequirement } from "../paid/difficulty.js";

export const agents = defineStage({
  name: "agents",
  description: "Model agents try the task, and the baseline does not find it easy",
  create: () => ({
    paid: true,
    appliesTo: ({ internal: { paid } }: InternalContext) =>
      paid.agents.length > 0 || paid.required !== undefined,
    run,
    // Their trials are skipped, which cannot meet a requirement.
    runUnpaid: run,
  }),
});

async function run(tasks: readonly StageTask[], gate: InternalContext): Promise<StageResult[]> {
  const { agents, attempts, optional } = gate.internal.paid;
  const trials = await gate.runTrials(tasks, { agents, attempts, skipWithoutKey: optional });
  return tasks.map(({ path, reading: { task } }) => {
    const own = trials.filter(({ taskPath }) => taskPath === path);
    // The oracle's finding names the limit too. A paid agent has only its mark, which does not.
    const timedOut = own.some(({ marks }) => marks.some(({ kind }) => kind === "agent-timeout"));
    if (timedOut && task && isUnlimited(task)) gate.notice(defaultLimitText(gate.internal.config.gate));
    return judge(path, own, gate);
  });
}

function judge(path: string, trials: readonly Trial[], gate: InternalContext): StageResult {
  const { config, paid } = gate.internal;
  const findings = difficultyFindings(trials, config.gate);
  for (const { agent, error } of trials) {
    if (error?.owner !== "task") continue;
    const message = `${agent} was left unscored: ${error.message}`;
    findings.push({ rule: "agent-unscored", severity: "warning", message });
  }
  const unscored = trials.find(
    ({ agent, error }) => error && (error.owner !== "task" || !paid.optional.includes(agent)),
  );
  if (unscored?.error) return { path, findings, error: unscored.error };
  // What the configuration requires and was not measured is never a pass.
  const unmet = paid.required && !hasErrors(findings) ? unmetRequirement(trials, paid.required) : null;
  // The error says the same as the finding of its kind.
  return unmet
    ? { path, findings: findings.filter(({ rule }) => rule !== unmet.kind), error: unmet }
    : { path, findings };
}
