import type { Services } from "@benchgate/registry";
import {
  headerTemplates,
  maskSecretsIn,
  secretsOf,
  standInsOf,
  templateNames,
  stepTasks,
  type Task,
  type Variables,
} from "@benchgate/task";
import type { TrialSpec } from "../spec/spec.js";
import { variablesOf } from "../spec/variables.js";
import { Redactor } from "./redactor.js";

/** Knows every secret that a trial was given. `credentials` names the variables that may hold its model's key. */
export function redactorOf(spec: TrialSpec, host: Services["env"], credentials: readonly string[]): Redactor {
  const { reading, agent, settings } = spec;
  const { task } = reading;
  const agentEnv = agent?.env ?? {};
  const options = [agent?.options, settings.config.options];
  const read = [...(task ? variablesOf(task, true) : []), ...templateNames(agentEnv)].map(({ name }) => name);
  // `API_KEY = "${MINE}"` says that MINE is a secret.
  const renamed = [agentEnv, ...(task ? tablesOf(task) : [])]
    .flatMap((table) => Object.entries(table))
    .flatMap(([key, written]) =>
      templateNames(headerTemplates({ written }))
        .map(({ name }) => name)
        .filter((name) => isWhollySecret(key, host[name]?.trim() ?? "")),
    );
  // A gate's configuration and the address of a job's MCP server come with their secrets in place.
  const spelledOut: Record<string, string> = {};
  const servers = task?.environment.mcpServers.map(({ url, args }) => ({ url, args }));
  maskSecretsIn([options, agentEnv, servers], (secret, path) => {
    const name = path.join(".").replace(/[^\w.-]/g, "_");
    return (spelledOut[name in spelledOut ? `${name}.${Object.keys(spelledOut).length}` : name] = secret);
  });
  const surely = [...credentials, ...renamed, ...Object.keys(spelledOut)];
  const env = Object.fromEntries(
    [...read, ...standInsOf(options), ...surely].map((name) => [name, host[name]]),
  );
  return new Redactor({ ...env, ...spelledOut }, Object.keys(env), surely);
}

function isWhollySecret(name: string, value: string): boolean {
  return secretsOf(name, value).includes(value);
}

function tablesOf(task: Task): Variables[] {
  return [
    task.environment.env,
    task.solution.env,
    ...task.environment.mcpServers.map(({ headers }) => headers),
    ...stepTasks(task).flatMap(({ verifier }) => [verifier.env, verifier.separate?.environment.env ?? {}]),
  ];
}
