import type { Config } from "@benchgate/config";
import { hasErrors, REWARD_ROUNDING, type Finding, type Trial } from "@benchgate/task";
import { defaultLimitText } from "@benchgate/trial";

type Rules = Config["gate"];

const error = (rule: string, message: string): Finding => ({ rule, severity: "error", message });
const warning = (rule: string, message: string): Finding => ({ rule, severity: "warning", message });

/** What the free stages' trials say of their task. An error that both met, such as a failed build, is said once. */
export function freeStageFindings(trials: readonly Trial[], rules: Rules): Finding[] {
  const findings: Finding[] = [];
  const kindsSeen = new Set<string>();
  for (const trial of trials) {
    const { agent, reward, error: failure } = trial;
    if (failure?.owner === "task" && !kindsSeen.has(failure.kind)) {
      kindsSeen.add(failure.kind);
      findings.push(error(`${agent}-error`, failure.message));
    }
    if (reward === null) continue;
    const finding = agent === "oracle" ? oracleFinding(reward, trial, rules) : judgeNop(reward, rules);
    if (finding) findings.push(finding);
  }
  return findings;
}

/** Whether a trial of the oracle or nop fails its task. */
export function failsTask(trial: Trial, rules: Rules): boolean {
  return hasErrors(freeStageFindings([trial], rules));
}

function oracleFinding(reward: number, { marks, warnings }: Trial, rules: Rules): Finding | null {
  const finding = judgeOracle(reward, rules) ?? unfinished(warnings);
  if (finding?.rule !== "oracle-fails") return finding;
  const stopped = marks.find(({ kind }) => kind === "agent-timeout");
  const cause = stopped
    ? `${stopped.message} ${defaultLimitText(rules)}`
    : warnings.find(({ kind }) => kind === "no-artifacts")?.message;
  return cause === undefined ? finding : { ...finding, message: `The oracle scored ${reward}. ${cause}` };
}

function judgeOracle(reward: number, { oracleMin }: Rules): Finding | null {
  if (reward > 1 + REWARD_ROUNDING) {
    return error(
      "reward-range",
      `The oracle scored ${reward}. Rewards go from 0 to 1: scale it in tests/test.sh.`,
    );
  }
  if (reward >= oracleMin - REWARD_ROUNDING) return null;
  return error(
    "oracle-fails",
    `The oracle scored ${reward}, and must score at least ${oracleMin}. Mend the solution or the tests. The solution's output is in the trial's agent/oracle.txt.`,
  );
}

/** Steps that never ran are no part of a reward, so an oracle can score 1 and leave them untried. */
function unfinished(warnings: Trial["warnings"]): Finding | null {
  const note = warnings.find(({ kind }) => kind === "steps-not-run");
  return note ? error("oracle-fails", `The oracle must reach every step. ${note.message}`) : null;
}

function judgeNop(reward: number, { nopMax }: Rules): Finding | null {
  if (reward < 0) return warning("reward-range", `Doing nothing scored ${reward}. Rewards go from 0 to 1.`);
  if (reward === 0) return null;
  if (reward >= nopMax - REWARD_ROUNDING) {
    return error(
      "nop-passes",
      `Doing nothing scored ${reward}, and must score under ${nopMax}. Make the tests check the agent's work.`,
    );
  }
  return warning("nop-scores", `Doing nothing scored ${reward}. Some tests pass with no work.`);
}
