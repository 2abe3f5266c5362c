import type { Config } from "@benchgate/config";
import { defineStage, type StageResult, type StageTask } from "@benchgate/registry";
import { TASKS_READ_AT_ONCE } from "@benchgate/runner";
import { composeRefusals, environmentsOf, toFailure, type Finding, type Task } from "@benchgate/task";
import { variablesOf } from "@benchgate/trial";
import pLimit from "p-limit";
import type { InternalContext } from "../loop/internals.js";
import { excusedByBase } from "./excuse.js";

export const lint = defineStage({
  name: "lint",
  description: "The task loads, passes the checks, and asks for nothing that the gate does not allow",
  create: () => ({
    paid: false,
    run: (tasks, gate: InternalContext) =>
      pLimit(TASKS_READ_AT_ONCE).map(tasks, (task) =>
        lintOne(task, gate).catch((error: unknown) => ({
          path: task.path,
          findings: [],
          error: toFailure(error),
        })),
      ),
  }),
});

async function lintOne(task: StageTask, gate: InternalContext): Promise<StageResult> {
  const { path, reading } = task;
  const { internal } = gate;
  const { findings, waived } = await internal.lint(task, reading);
  if (!reading.task) return { path, findings: [], rated: { findings, waived } };
  const ofBase = async (base: StageTask["reading"]): Promise<Finding[]> =>
    (await internal.lint(task, base).catch(() => null))?.findings ?? [];
  // The same message about the same file is the same fault. A second secret in that file is not.
  const keyOf = ({ rule, file, message }: Finding): string => JSON.stringify([rule, file, message]);
  const rated = { findings: await excusedByBase(findings, task, ofBase, keyOf), waived };
  return { path, findings: policyFindings(reading.task, internal.config.gate), rated };
}

/** What a task asks for that this repository's gate does not allow. */
function policyFindings(task: Task, rules: Config["gate"]): Finding[] {
  const error = (rule: string, message: string): Finding => ({ rule, severity: "error", message });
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
