import { token, type Services } from "@benchgate/registry";
import type { Manifest, JobRequest } from "@benchgate/store";
import {
  environmentsOf,
  headerTemplates,
  someOf,
  STAND_IN_PREFIX,
  templateNames,
  usageError,
  type Variables,
} from "@benchgate/task";
import { variablesOf } from "@benchgate/trial";
import type { CallControl } from "../control.js";
import { adjust } from "../plan/adjust.js";
import type { JobTask } from "../plan/plan.js";
import type { Fleet } from "../schedule/fleet.js";

const MODEL_PROVIDERS =
  "ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE|VERTEX|BEDROCK|AZURE|OPENROUTER|LITELLM|LLM|XAI|GROQ|MISTRAL|DEEPSEEK|TOGETHER|FIREWORKS|COHERE|MOONSHOT|DASHSCOPE";
const MODEL_KEY = new RegExp(`(?=.*(${MODEL_PROVIDERS}))(?=.*(KEY|TOKEN(?![A-Z])|CREDENTIALS|HEADERS))`, "i");

/** How the user lets other people's tasks read variables of the host. */
export interface VariableOptions {
  /** Those that they may read, beside the configuration's `allowVariables`. */
  allowVariables?: readonly string[];
  /** Confirms all others that they ask for, but never a model's key. */
  yes?: boolean;
  /** Asks the user whether they may read these. Models' keys may be among them. */
  confirmVariables?: (names: string[]) => boolean | Promise<boolean>;
}

export const variableOptionsToken = token<VariableOptions>("variableOptions");

export interface VariableGrant {
  /** By the user, so a later start of the job need not ask again. */
  allowed: string[];
  /** All that the trials of foreign tasks may see, the job's own variables included. */
  visible: string[];
  /** Those that foreign tasks ask for, and find unset. */
  withheld: string[];
}

type Job = Pick<JobRequest, "agents" | "adjustments" | "config" | "allowedVariables">;

/** Which of the host's variables a job's tasks may read. */
export class VariableAccess {
  constructor(
    private readonly services: Services,
    private readonly fleet: Fleet | null,
    private readonly options: VariableOptions,
  ) {}

  /** Names the variables that the job reads here, tells of those that are set, and throws if one is missing. */
  require(tasks: readonly JobTask[], job: Job, { withheld }: VariableGrant, control: CallControl): string[] {
    // Workers have their own.
    if (this.fleet) return [];
    const { env } = this.services;
    const withOracle = job.agents.some(({ agent }) => agent === "oracle");
    const ofTasks = tasks.flatMap(({ path, reading, foreign }) => {
      const { task } = adjust(reading, job.adjustments);
      return (task ? variablesOf(task, withOracle) : [])
        .filter(({ name }) => !foreign || !withheld.includes(name))
        .map((use) => ({ reader: `${path}/task.toml`, ...use }));
    });
    const uses = [...variablesOfJob(job), ...ofTasks];
    const missing = uses.find(({ name, hasDefault }) => env[name] === undefined && !hasDefault);
    if (missing) {
      const message = `${missing.reader} reads \${${missing.name}}, which is not set. Export it.`;
      throw usageError("variable-missing", message);
    }
    const read = [...new Set(uses.map(({ name }) => name))];
    // A stand-in for a secret that the job spells out is no variable of the user's.
    const set = read.filter((name) => env[name] !== undefined && !name.startsWith(STAND_IN_PREFIX));
    if (set.length > 0)
      control.onEvent({ type: "notice", message: `Tasks read these variables of yours: ${set.join(", ")}.` });
    return read;
  }

  /** Decides which variables a job's foreign tasks get. It rejects if one cannot do without a variable that it may not read. */
  async grant(
    tasks: readonly Pick<JobTask, "path" | "reading" | "foreign">[],
    job: Job,
    { onEvent, signal }: CallControl,
  ): Promise<VariableGrant> {
    const { allowVariables = [], yes = false, confirmVariables } = this.options;
    const { env } = this.services;
    const allowed = new Set([...(job.allowedVariables ?? []), ...allowVariables]);
    const uses = tasks.filter(({ foreign }) => foreign).flatMap((task) => usesOf(task, job));
    const asked = [...new Set(uses.map(({ name }) => name))];
    // What workers have is not known here.
    const unset = asked.filter((name) => !this.fleet && env[name] === undefined);
    const open = (): string[] =>
      asked.filter(
        (name) => !allowed.has(name) && !job.config.allowVariables.includes(name) && !unset.includes(name),
      );

    for (const name of yes ? open() : [])
      if (!isModelKey(name, env, job) && !name.startsWith(STAND_IN_PREFIX)) allowed.add(name);
    if (open().length > 0 && (await confirmVariables?.(open()))) for (const name of open()) allowed.add(name);
    signal.throwIfAborted();

    const withheld = open();
    const own = variablesOfJob(job).map(({ name }) => name);
    // A trial has one set of variables, so one that the job passes on cannot be hidden from the task's templates.
    const needed = uses.filter(
      ({ name, optional }) => withheld.includes(name) && (!optional || own.includes(name)),
    );
    const fix = "Allow each with --allow-variable NAME, or under allowVariables in benchgate.yaml.";
    if (needed.length > 0) {
      const names = [...new Set(needed.map(({ name }) => name))].join(", ");
      const paths = someOf([...new Set(needed.map(({ path }) => path))], 3);
      throw usageError(
        "variable-not-allowed",
        `Other people's tasks (${paths}) need these variables of yours: ${names}. ${fix}`,
      );
    }
    if (withheld.length > 0) {
      const message = `Other people's tasks get their own defaults in place of these variables of yours: ${withheld.join(", ")}. ${fix}`;
      onEvent({ type: "notice", message });
    }
    const visible = [...new Set([...allowed, ...job.config.allowVariables, ...unset, ...own])];
    return { allowed: [...allowed], visible, withheld };
  }
}

/** What would make a later start's trials unlike the earlier ones. */
export function grantChanges(earlier: Manifest, { withheld }: VariableGrant, env: Services["env"]): string[] {
  const taken = withheld.filter(
    (name) => !earlier.withheld.includes(name) && name in earlier.outside.variables,
  );
  const given = earlier.withheld.filter((name) => !withheld.includes(name) && env[name] !== undefined);
  return [
    ...taken.map(
      (name) => `The tasks could read \${${name}} before. Allow it with --allow-variable ${name}.`,
    ),
    ...given.map((name) => `The tasks could not read \${${name}} before.`),
  ];
}

/** What the task itself asks for. A variable whose value the job sets does not count. */
function usesOf(
  { path, reading }: Pick<JobTask, "path" | "reading">,
  { agents, adjustments }: Job,
): { path: string; name: string; optional: boolean }[] {
  const blank = (set: Variables = {}): Variables =>
    Object.fromEntries(Object.keys(set).map((key) => [key, ""]));
  const { task } = adjust(reading, {
    env: blank(adjustments?.env),
    verifierEnv: blank(adjustments?.verifierEnv),
  });
  if (!task) return [];
  // As in a gate, a Compose file must give a default for what it may not read.
  const ofCompose = environmentsOf(task).flatMap(({ compose }) => compose?.variables ?? []);
  const withOracle = agents.some(({ agent }) => agent === "oracle");
  return [
    ...variablesOf(task, withOracle).map(({ name, hasDefault }) => ({ path, name, optional: hasDefault })),
    ...ofCompose.map(({ name, need }) => ({ path, name, optional: need === "optional" })),
  ];
}

/** By its name, or because it holds the value of one. */
function isModelKey(name: string, env: Services["env"], { agents }: Job): boolean {
  const byName = (other: string): boolean =>
    MODEL_KEY.test(other) || agents.some(({ needs }) => needs?.credentials.includes(other));
  const keys = Object.entries(env).flatMap(([other, value]) =>
    value?.trim() && byName(other) ? value.trim() : [],
  );
  return byName(name) || keys.some((key) => env[name]?.includes(key));
}

/** The host's variables that the job's own templates name. */
function variablesOfJob(job: Job): { reader: string; name: string; hasDefault: boolean }[] {
  const of = (reader: string, ...sets: (Variables | undefined)[]): ReturnType<typeof variablesOfJob> =>
    sets.flatMap((set) => templateNames(set ?? {})).map((use) => ({ reader, ...use }));
  const ofAgents = job.agents.flatMap(({ agent, settings, adjustments }) => {
    const headers = (adjustments?.mcpServers ?? []).map((server) => headerTemplates(server.headers));
    return of(`The job's agent ${agent}`, settings?.env, ...headers);
  });
  return [...of("The job", job.adjustments?.env, job.adjustments?.verifierEnv), ...ofAgents];
}
