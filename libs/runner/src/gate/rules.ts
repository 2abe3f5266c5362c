import {
  composeRefusals,
  environmentsOf,
  hasErrors,
  REWARD_ROUNDING,
  type Finding,
  type GatedTask,
  type GateOutput,
  type Task,
  type Trial,
} from "@benchgate/task";
import type { Config } from "../config.js";
import { variablesOf } from "../trial/variables.js";
import { difficultyFindings } from "./difficulty.js";
import { defaultLimitText } from "./time-limit.js";

type Rules = Config["gate"];

const error = (rule: string, message: string): Finding => ({ rule, severity: "error", message });
const warning = (rule: string, message: string): Finding => ({ rule, severity: "warning", message });

/** What a task asks for that this repository's gate does not allow. */
export function policyFindings(task: Task, rules: Rules): Finding[] {
  const composeFiles = new Map(
    environmentsOf(task).flatMap(({ compose }) => (compose ? [[compose.file, compose]] : [])),
  );
  const refusals = [...composeFiles.values()].flatMap((compose) => composeRefusals(compose, rules.variables));
  const ofCompose = [...composeFiles.values()]
    .flatMap(({ variables }) => variables)
    .filter(({ need }) => need === "required");
  const findings = variablesOf(task, true)
    .filter(({ name, hasDefault }) => !hasDefault && !rules.variables.includes(name))
    .filter(({ name }) => !ofCompose.some((variable) => variable.name === name))
    .map(({ name }) =>
      error(
        "variable-not-allowed",
        `\${${name}} reads a variable of the host. Give it a default, or ask a maintainer to list it under gate.variables in benchgate.yaml.`,
      ),
    );
  if (task.declaresNoOracle && !task.hasSolution && !rules.allowNoOracle) {
    findings.push(
      error(
        "oracle-required",
        "The task declares that it has no oracle. Add solution/solve.sh, or ask a maintainer to set gate.allowNoOracle in benchgate.yaml.",
      ),
    );
  }
  return [...findings.map((finding) => ({ ...finding, file: "task.toml" })), ...refusals];
}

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

/** What the paid agents' trials say of their task. */
export function paidStageFindings(trials: readonly Trial[], rules: Rules): Finding[] {
  const findings = difficultyFindings(trials, rules);
  for (const { agent, error: failure } of trials) {
    if (failure?.owner === "task")
      findings.push(warning("agent-unscored", `${agent} was left unscored: ${failure.message}`));
  }
  return findings;
}

/**
 * A task's verdict and error, from all that is known of it so far. The gate cannot tell if our side failed,
 * or if an agent that `mustScore` was left unscored. Other errors of the task's making are findings.
 */
export function judgeTask(
  task: GatedTask,
  mustScore: (agent: string) => boolean,
): Pick<GatedTask, "verdict" | "error"> {
  const unscored = task.trials.find(
    ({ agent, error }) => error && (error.owner !== "task" || mustScore(agent)),
  );
  const error = task.error ?? unscored?.error ?? null;
  if (error) return { verdict: "error", error };
  return { verdict: hasErrors(task.findings) ? "fail" : "pass", error };
}

export function gateVerdict({ tasks, findings }: GateOutput): GateOutput["verdict"] {
  if (tasks.some(({ verdict }) => verdict === "error")) return "error";
  return hasErrors(findings) || tasks.some(({ verdict }) => verdict === "fail") ? "fail" : "pass";
}
