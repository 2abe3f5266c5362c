import type { Config } from "@benchgate/config";
import {
  composeRefusals,
  environmentsOf,
  hasErrors,
  type Finding,
  type GatedTask,
  type GateOutput,
  type Task,
  type Trial,
} from "@benchgate/task";
import { variablesOf } from "@benchgate/trial";
import { difficultyFindings } from "./difficulty.js";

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
