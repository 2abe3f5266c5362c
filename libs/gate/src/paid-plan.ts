import type { Config } from "@benchgate/config";
import type { Registry } from "@benchgate/registry";
import { chooseAgent, type RunContext } from "@benchgate/runner";
import type { AgentChoice } from "@benchgate/store";
import { FREE_AGENTS, nearMatches, someOf, usageError, type GatedTask, type Note } from "@benchgate/task";
import { missingCredential } from "@benchgate/trial";
import type { RequiredBaseline } from "./difficulty.js";

const DEFAULT_AGENTS = [
  "finance-zero",
  "claude-code:claude-opus-4-6",
  "claude-code:claude-haiku-4-5-20251001",
];
const DEFAULT_BUDGET = { trialUsd: 10, runUsd: 50, trialTokens: 10e6, runTokens: 50e6 };

/** What a flag or a comment says of the paid stages. */
export interface PaidRequest {
  /** `name` or `name:model`, in place of the configuration's or the default ones. */
  agents?: readonly string[];
  attempts?: number;
  /** Names or paths. Paid agents run on these alone. */
  tasks?: readonly string[];
  /** Runs paid agents on all changed tasks, however many. */
  confirm?: boolean;
  /**
   * Runs no paid agent, and gives the verdict of the free stages alone, whatever `gate.tooEasy` requires.
   * It is for a check that no merge rests on.
   */
  freeStagesOnly?: boolean;
}

export interface PaidPlan {
  agents: readonly AgentChoice[];
  attempts: number;
  /** Set if no task passes until the baseline has shown it to be hard. */
  required?: RequiredBaseline;
  /** False for a default agent that may be left unscored without harm to the verdict. */
  askedFor(agent: string): boolean;
  /** Why that agent is not to run on that task, if it is not. */
  skip(agent: AgentChoice, taskPath: string): Note | undefined;
}

export function paidAgentsOf(config: Config): readonly string[] {
  return config.gate.agents ?? DEFAULT_AGENTS;
}

/** The configuration as a gate applies it: always with a budget. */
export function gateConfig(config: Config): Config {
  return { ...config, budget: { ...DEFAULT_BUDGET, ...config.budget, ...config.gate.budget } };
}

export async function planPaidStages(
  request: PaidRequest,
  tasks: readonly GatedTask[],
  config: Config,
  context: RunContext,
): Promise<PaidPlan> {
  const { registry } = context;
  const { maxAttempts, maxPaidTasks } = config.gate;
  const named = request.freeStagesOnly ? [] : (request.agents ?? config.gate.agents);
  const choices = await Promise.all(
    (named ?? DEFAULT_AGENTS).map((text) => chooseAgent(text, config, registry)),
  );
  const { attempts = config.gate.attempts } = request;
  const most = Math.max(maxAttempts, config.gate.attempts);
  if (!Number.isInteger(attempts) || attempts < 1 || attempts > most) {
    throw usageError(
      "bad-argument",
      `Attempts must be from 1 to ${most}, and ${attempts} were asked for. gate.maxAttempts in benchgate.yaml sets the cap.`,
    );
  }

  const chosen = request.tasks?.length
    ? new Set(request.tasks.flatMap((name) => pathsNamed(name, tasks)))
    : null;
  const tooMany = !chosen && !request.confirm && tasks.length > maxPaidTasks;
  // A rule that fails tasks must not lapse with a secret that is unset.
  const askedFor = (agent: string): boolean =>
    named !== undefined || (config.gate.tooEasy === "error" && agent === config.gate.baseline);
  return {
    agents: choices.filter(({ agent }) => !FREE_AGENTS.includes(agent)),
    attempts,
    required: request.freeStagesOnly ? undefined : requiredBaseline(config, registry),
    askedFor,
    skip(choice, taskPath) {
      const keyless = askedFor(choice.agent) ? undefined : keylessNote(choice, context);
      if (keyless) return keyless;
      if (chosen && !chosen.has(taskPath))
        return { kind: "not-named", message: "Paid agents ran only on the tasks that were named." };
      if (!tooMany) return undefined;
      const message = `${tasks.length} tasks changed, which is over ${maxPaidTasks}, so only the free stages ran. Name tasks (--tasks A,B or tasks=A,B), or confirm all (--confirm or tasks=all).`;
      return { kind: "not-confirmed", message };
    },
  };
}

function requiredBaseline({ gate }: Config, registry: Registry): RequiredBaseline | undefined {
  if (gate.tooEasy !== "error") return undefined;
  const models = (gate.agents ?? []).flatMap((entry) => {
    const [name = "", ...model] = entry.trim().split(":");
    return model.length > 0 && registry.canonicalName("agents", name) === gate.baseline
      ? [model.join(":")]
      : [];
  });
  return { agent: gate.baseline, models, attempts: gate.attempts };
}

function keylessNote({ agent, needs }: AgentChoice, { gateway, fleet }: RunContext): Note | undefined {
  if (!needs) return undefined;
  const workers = fleet?.workersWithoutKey(needs);
  if (workers ? workers.length === 0 : gateway.credential(needs)) return undefined;
  const where = workers ? ` on ${someOf(workers)}` : "";
  return {
    kind: "credential-missing",
    message: `${agent} was skipped: ${missingCredential(needs)}${where}.`,
  };
}

function pathsNamed(name: string, tasks: readonly GatedTask[]): string[] {
  const wanted = name.trim().replace(/\/+$/, "");
  const found = tasks.filter((task) => task.name === wanted || task.path === wanted);
  if (found.length > 0) return found.map(({ path }) => path);
  const [near] = nearMatches(
    wanted,
    tasks.map((task) => task.name),
  );
  const hint =
    near === undefined
      ? `It changes: ${
          someOf(
            tasks.map((task) => task.name),
            10,
          ) || "none"
        }.`
      : `Did you mean ${near}?`;
  throw usageError(
    "unknown-task",
    `The pull request adds or modifies no task named ${JSON.stringify(name)}. ${hint}`,
  );
}
