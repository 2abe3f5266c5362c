import type { Services } from "@benchgate/registry";
import { environmentsOf, headerTemplates, templateNames, stepTasks, type Task } from "@benchgate/task";
import type { RunSettings } from "./spec.js";

/** The part of the host's environment that a task's templates may read. */
export function visibleVariables(env: Services["env"], allowed: RunSettings["variables"]): Services["env"] {
  return allowed === "all" ? env : Object.fromEntries(allowed.map((name) => [name, env[name]]));
}

/** The host's variables that a task's templates, MCP headers and Compose files name. Only the oracle reads `[solution].env`. */
export function variablesOf(task: Task, withOracle: boolean): { name: string; hasDefault: boolean }[] {
  const uses = [
    task.environment.env,
    ...task.environment.mcpServers.map(({ headers }) => headerTemplates(headers)),
    ...stepTasks(task).flatMap(({ verifier }) => [verifier.separate?.environment.env ?? {}, verifier.env]),
    withOracle ? task.solution.env : {},
  ].flatMap(templateNames);
  // Compose leaves a variable empty if it is not set, unless the file requires it.
  for (const { name, need } of environmentsOf(task).flatMap(({ compose }) => compose?.variables ?? []))
    uses.push({ name, hasDefault: need !== "required" });
  // Steps inherit variables, and would each repeat them.
  return [...new Map(uses.map((use) => [JSON.stringify(use), use])).values()];
}
