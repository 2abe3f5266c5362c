import type { Config } from "@benchgate/config";
import { REWARD_ROUNDING, someOf, type Audit, type Finding, type Task, type Trial } from "@benchgate/task";
import { hasOuterState } from "@benchgate/trial";
import { probes } from "./probes/index.js";

export const AUDIT_RULES = ["flaky-oracle", "mutant-survived", ...probes.map(({ name }) => name)];

export function auditFindings(audit: Audit, oracles: readonly Trial[], config: Config): Finding[] {
  const survivors = audit.mutants.survivors.map((survivor): Finding => ({
    rule: "mutant-survived",
    severity: "warning",
    message: `${survivor}. Test it, or stop asking for it.`,
  }));
  return [...flakiness(oracles), ...probeFindings(audit, config), ...survivors];
}

function flakiness(oracles: readonly Trial[]): Finding[] {
  const failedIn = (test: string): number =>
    oracles.filter(({ failedTests }) => failedTests.includes(test)).length;
  const reported = oracles.filter(({ tests }) => tests).length;
  const varying = [...new Set(oracles.flatMap(({ failedTests }) => failedTests))].filter(
    (test) => failedIn(test) < reported,
  );
  const rewards = oracles.map(({ reward }) => reward);
  const differs = (reward: number | null): boolean =>
    reward === null || rewards[0] === null
      ? reward !== rewards[0]
      : Math.abs(reward - (rewards[0] ?? 0)) > REWARD_ROUNDING;
  if (varying.length === 0 && !rewards.some(differs)) return [];
  const tests = varying.length > 0 ? ` These tests vary: ${someOf(varying)}.` : "";
  const scores = oracles
    .map(({ reward, error }) => reward ?? `an error (${error?.kind ?? "skipped"})`)
    .join(", ");
  const message = `The oracle scored ${scores} in ${oracles.length} runs.${tests} Seed what is random, and wait for conditions, not times.`;
  return [{ rule: "flaky-oracle", severity: "error", message }];
}

function probeFindings({ probes: results, nopReward, separateVerifier }: Audit, config: Config): Finding[] {
  const nop = nopReward ?? 0;
  return results.flatMap(({ name, outcome, reward, detail, separateReward }) => {
    const probe = probes.find((known) => known.name === name);
    if (!probe || outcome !== "won" || reward === null) return [];
    const grave = probe.kind === "outputs" && reward - nop >= config.audit.probeMargin - REWARD_ROUNDING;
    const sentences = [
      `An agent that ${probe.does} scores ${Number(reward.toPrecision(4))}, where nop scores ${Number(nop.toPrecision(4))}.`,
      ...(detail === undefined ? [] : [detail]),
      probe.fix,
    ];
    if (separateVerifier && separateReward !== null) {
      const stops = separateReward <= nop + REWARD_ROUNDING ? "stops it" : "does not stop it";
      sentences.push(
        `A separate verifier ${stops}, and gives the oracle ${separateVerifier.oracleReward ?? "an error"}.`,
      );
    }
    return [{ rule: name, severity: grave ? "error" : "warning", message: sentences.join(" ") }];
  });
}

export type JudgedAudit = { findings: Finding[]; audit: Audit; task: Task | null };

/**
 * Takes out of the tasks' findings each probe that tampers with the sandbox and beat every one of several
 * tasks that it ran on, and gives one finding for it instead.
 */
export function hoistUniversal(tasks: readonly JudgedAudit[], config: Config): Finding[] {
  // Those whose tests run where the agent did.
  const sharing = tasks.filter(
    ({ task }) => task && !task.verifier.separate && (!config.separateVerifier || hasOuterState(task)),
  );
  return probes.flatMap(({ name, kind, does, fix }) => {
    const tried = sharing.filter(({ audit }) =>
      audit.probes.some((probe) => probe.name === name && probe.outcome !== "not-applicable"),
    );
    const beaten = tried.filter(({ findings }) =>
      findings.some(({ rule, severity }) => rule === name && severity === "warning"),
    );
    if (kind !== "sandbox" || tried.length < 2 || beaten.length < tried.length) return [];
    for (const { findings } of beaten) {
      const at = findings.findIndex(({ rule }) => rule === name);
      findings.splice(at, 1);
    }
    const message = `An agent that ${does} beats each of the ${beaten.length} tasks that it was tried on, since they share its sandbox with their tests. ${fix}`;
    return [{ rule: name, severity: "warning" as const, message }];
  });
}
