import type { Services } from "@benchgate/registry";
import type { JobRequest } from "@benchgate/store";
import {
  headerTemplates,
  STAND_IN_PREFIX,
  templateNames,
  usageError,
  type EventListener,
  type Variables,
} from "@benchgate/task";
import { variablesOf } from "@benchgate/trial";
import { adjust } from "../plan/adjust.js";
import type { JobTask } from "../plan/plan.js";

/** Names the host's variables that a job reads, tells the user of those that are set, and stops if one is missing. */
export function requireVariables(
  tasks: readonly JobTask[],
  { agents, adjustments }: JobRequest,
  withheld: readonly string[],
  env: Services["env"],
  onEvent: EventListener,
): string[] {
  const read = new Set<string>();
  const need = (reader: string, names: ReturnType<typeof templateNames>): void => {
    for (const { name, hasDefault } of names) {
      if (env[name] === undefined && !hasDefault)
        throw usageError("variable-missing", `${reader} reads \${${name}}, which is not set. Export it.`);
      read.add(name);
    }
  };
  for (const use of variablesOfJob({ agents, adjustments })) need(use.reader, [use]);
  const withOracle = agents.some(({ agent }) => agent === "oracle");
  for (const { path, reading, foreign } of tasks) {
    const { task } = adjust(reading, adjustments);
    const uses = task ? variablesOf(task, withOracle) : [];
    need(`${path}/task.toml`, foreign ? uses.filter(({ name }) => !withheld.includes(name)) : uses);
  }
  // A stand-in for a secret that the job spells out is no variable of the user's.
  const set = [...read].filter((name) => env[name] !== undefined && !name.startsWith(STAND_IN_PREFIX));
  if (set.length > 0)
    onEvent({ type: "notice", message: `Tasks read these variables of yours: ${set.join(", ")}.` });
  return [...read];
}

/** The host's variables that the job's own templates name. */
export function variablesOfJob({
  agents,
  adjustments,
}: Pick<JobRequest, "agents" | "adjustments">): { reader: string; name: string; hasDefault: boolean }[] {
  const of = (reader: string, ...sets: (Variables | undefined)[]): ReturnType<typeof variablesOfJob> =>
    sets.flatMap((set) => templateNames(set ?? {})).map((use) => ({ reader, ...use }));
  return [
    ...of("The job", adjustments?.env, adjustments?.verifierEnv),
    ...agents.flatMap(({ agent, settings, adjustments: own }) =>
      of(
        `The job's agent ${agent}`,
        settings?.env,
        ...(own?.mcpServers ?? []).map(({ headers }) => headerTemplates(headers)),
      ),
    ),
  ];
}
