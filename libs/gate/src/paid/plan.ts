import { wholeNumber, type Config } from "@benchgate/config";
import type { Gateway, Registry, TrialRequest } from "@benchgate/registry";
import { chooseAgent, type Fleet, type TrialPlan } from "@benchgate/runner";
import type { AgentChoice } from "@benchgate/store";
import { isControl, nearMatches, someOf, usageError, type GatedTask, type Note } from "@benchgate/task";
import { missingCredential } from "@benchgate/trial";
import type { RequiredBaseline } from "./difficulty.js";

const DEFAULT_AGENTS = [
  "finance-zero",
  "claude-code:claude-opus-4-6",
  "claude-code:claude-haiku-4-5-20251001",
];
const UNPAID: Note = {
  kind: "not-confirmed",
  message: "Nothing is spent until the base branch's configuration works.",
};
const ONLY_FREE: Note = { kind: "not-named", message: "Only the free stages were asked for." };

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

/** What one gate may spend on. */
export interface PaidPlan {
  freeStagesOnly: boolean;
  /** Those of the `agents` stage, as `name` or `name:model`. */
  agents: readonly string[];
  attempts: number;
  /** Names of the default agents that may be left unscored without harm to the verdict. */
  optional: readonly string[];
  /** Set if no task passes until the baseline has shown it to be hard. */
  required: RequiredBaseline | undefined;
  /** Why nothing is to be spent on that task, if nothing is. */
  withheld(taskPath: string): Note | undefined;
  /** What runs of the trials that a stage asks for. It rejects if a free stage would spend. */
  trialsFor(
    stage: { name: string; paid: boolean },
    request: TrialRequest,
  ): Promise<Required<Pick<TrialPlan, "agents" | "attempts" | "skip">>>;
}

export function paidAgentsOf(config: Config): readonly string[] {
  return config.gate.agents ?? DEFAULT_AGENTS;
}

/** Decides what a gate may spend on, and refuses a wrong request before anything runs. */
export class PaidPlanner {
  constructor(
    private readonly registry: Registry,
    private readonly gateway: Gateway,
    private readonly fleet: Fleet | null,
  ) {}

  /** With `unpaid`, nothing is spent, whatever was asked for. What the configuration requires still holds. */
  async plan(
    request: PaidRequest,
    tasks: readonly GatedTask[],
    config: Config,
    unpaid: boolean,
  ): Promise<PaidPlan> {
    const { freeStagesOnly = false, attempts = config.gate.attempts } = request;
    const named = freeStagesOnly || unpaid ? [] : (request.agents ?? config.gate.agents);
    // The oracle and nop have a stage of their own.
    const choices = (await this.#choose(named ?? DEFAULT_AGENTS, config)).filter(
      ({ agent }) => !isControl(agent),
    );
    const most = Math.max(config.gate.maxAttempts, config.gate.attempts);
    if (!Number.isInteger(attempts) || attempts < 1 || attempts > most) {
      throw usageError(
        "bad-argument",
        `Attempts must be from 1 to ${most}, and ${attempts} were asked for. gate.maxAttempts in benchgate.yaml sets the cap.`,
      );
    }
    const unconfirmed = unconfirmedOf(request, tasks, config.gate.maxPaidTasks);
    // A call that names only the oracle and nop means to spend nothing, in any stage.
    const forAll = unpaid ? UNPAID : request.agents && choices.length === 0 ? ONLY_FREE : undefined;
    const withheld = (taskPath: string): Note | undefined => forAll ?? unconfirmed(taskPath);
    const required = freeStagesOnly ? undefined : requiredBaseline(config, this.registry);
    return {
      freeStagesOnly,
      agents: choices.map(({ agent, model }) => (model === null ? agent : `${agent}:${model}`)),
      attempts,
      // A rule that fails tasks must not lapse with a secret that is unset.
      optional: named ? [] : choices.map(({ agent }) => agent).filter((agent) => agent !== required?.agent),
      required,
      withheld,
      trialsFor: async (stage, asked) => {
        const agents = await this.#choose(asked.agents, config);
        if (!stage.paid) await this.#requireFree(stage.name, agents, config);
        const optional = asked.skipWithoutKey?.map((name) => this.registry.canonicalName("agents", name));
        const skip = (choice: AgentChoice, taskPath: string): Note | undefined =>
          (optional?.includes(choice.agent) ? this.#keyless(choice) : undefined) ??
          (stage.paid ? withheld(taskPath) : undefined);
        return { agents, attempts: wholeNumber("A stage's attempts", asked.attempts ?? 1, 1), skip };
      },
    };
  }

  #choose(entries: readonly string[], config: Config): Promise<AgentChoice[]> {
    return Promise.all(entries.map((entry) => chooseAgent(entry, config, this.registry)));
  }

  async #requireFree(stage: string, choices: readonly AgentChoice[], { options }: Config): Promise<void> {
    for (const { agent } of choices) {
      if ((await this.registry.get("agents", agent, options.agents[agent])).free) continue;
      const message = `The stage "${stage}" is not paid, so it cannot run ${agent}, which is not free. Mend the plugin.`;
      throw usageError("plugin-failed", message);
    }
  }

  #keyless({ agent, needs }: AgentChoice): Note | undefined {
    if (!needs) return undefined;
    const workers = this.fleet?.workersWithoutKey(needs);
    if (workers ? workers.length === 0 : this.gateway.credential(needs)) return undefined;
    const where = workers ? ` on ${someOf(workers)}` : "";
    return {
      kind: "credential-missing",
      message: `${agent} was skipped: ${missingCredential(needs)}${where}.`,
    };
  }
}

/** Why a task is not among those that the caller has named or confirmed. */
function unconfirmedOf(
  request: PaidRequest,
  tasks: readonly GatedTask[],
  most: number,
): PaidPlan["withheld"] {
  if (request.tasks?.length) {
    const named = new Set(request.tasks.flatMap((name) => pathsNamed(name, tasks)));
    const note = { kind: "not-named", message: "Paid agents ran only on the tasks that were named." };
    return (path) => (named.has(path) ? undefined : note);
  }
  if (request.confirm || tasks.length <= most) return () => undefined;
  const message = `${tasks.length} tasks changed, which is over ${most}, so only the free stages ran. Name tasks (--tasks A,B or tasks=A,B), or confirm all (--confirm or tasks=all).`;
  return () => ({ kind: "not-confirmed", message });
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

function pathsNamed(name: string, tasks: readonly GatedTask[]): string[] {
  const wanted = name.trim().replace(/\/+$/, "");
  const found = tasks.filter((task) => task.name === wanted || task.path === wanted);
  if (found.length > 0) return found.map(({ path }) => path);
  const names = tasks.map((task) => task.name);
  const [near] = nearMatches(wanted, names);
  const hint = near === undefined ? `It changes: ${someOf(names, 10) || "none"}.` : `Did you mean ${near}?`;
  throw usageError(
    "unknown-task",
    `The pull request adds or modifies no task named ${JSON.stringify(name)}. ${hint}`,
  );
}
