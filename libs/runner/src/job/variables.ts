import { templateNames, usageError } from "@benchgate/task";
import type { RunContext } from "../run/run.js";
import { variablesOf } from "../trial/variables.js";
import { adjust } from "./adjust.js";
import type { JobTask } from "./plan.js";
import type { JobRequest } from "./request.js";

/** Names the host's variables that a job reads, tells the user of those that are set, and stops if one is missing. */
export function requireVariables(
  tasks: readonly JobTask[],
  { agents, adjustments }: JobRequest,
  { services, fleet, onEvent }: RunContext,
): string[] {
  // Workers have their own.
  if (fleet) return [];
  const read = new Set<string>();
  const need = (reader: string, names: ReturnType<typeof templateNames>): void => {
    for (const { name, hasDefault } of names) {
      if (services.env[name] === undefined && !hasDefault)
        throw usageError("variable-missing", `${reader} reads \${${name}}, which is not set. Export it.`);
      read.add(name);
    }
  };
  need(
    "The job",
    [adjustments?.env, adjustments?.verifierEnv].flatMap((env) => templateNames(env ?? {})),
  );
  for (const { agent, settings } of agents)
    need(`The job's agent ${agent}`, templateNames(settings?.env ?? {}));
  for (const { agent, adjustments: own } of agents)
    for (const { headers } of own?.mcpServers ?? []) need(`The job's agent ${agent}`, templateNames(headers));
  const withOracle = agents.some(({ agent }) => agent === "oracle");
  for (const { path, reading } of tasks) {
    const { task } = adjust(reading, adjustments);
    if (task) need(`${path}/task.toml`, variablesOf(task, withOracle));
  }
  const set = [...read].filter((name) => services.env[name] !== undefined);
  if (set.length > 0)
    onEvent({ type: "notice", message: `Tasks read these variables of yours: ${set.join(", ")}.` });
  return [...read];
}
