import { posix } from "node:path";
import { spendingOf, type Failure, type Phase, type StepResult, type Trial } from "@benchgate/task";
import { readException } from "@benchgate/trial";
import { z } from "zod";
import { variantsOf, type AgentEntry } from "../job/variants.js";

/** Older versions wrote local times, without a zone. */
const time = z
  .string()
  .refine((text) => !Number.isNaN(Date.parse(text)), "is no time")
  .transform((text) => new Date(text).toISOString())
  .nullish();
const span = z.object({ started_at: time, finished_at: time }).nullish();
const amount = z.number().nullish();

const trialOrStepSchema = z.object({
  agent_result: z
    .object({ n_input_tokens: amount, n_cache_tokens: amount, n_output_tokens: amount, cost_usd: amount })
    .nullish(),
  // A reward that is not a number, or is infinite, is written as null.
  verifier_result: z.object({ rewards: z.record(z.string(), z.number().nullable()).nullish() }).nullish(),
  exception_info: z
    .object({
      exception_type: z.string(),
      exception_message: z.string(),
      policy: z.object({ has_valid_reward: z.boolean() }).optional(),
    })
    .nullish(),
  agent_execution: span,
  verifier: span,
});
type TrialOrStep = z.infer<typeof trialOrStepSchema>;

/** What we read of the `result.json` of a trial that Harbor ran. */
export const harborResultSchema = trialOrStepSchema.extend({
  id: z.string(),
  task_name: z.string(),
  task_id: z.object({ path: z.string().optional(), git_url: z.string().optional() }),
  source: z.string().nullish(),
  config: z.object({
    agent: z.looseObject({ model_name: z.string().nullish() }).optional(),
    environment: z.object({ type: z.string().nullish(), import_path: z.string().nullish() }).optional(),
  }),
  agent_info: z.object({ name: z.string(), version: z.string() }),
  reward_valid: z.boolean().optional(),
  started_at: time,
  finished_at: time,
  environment_setup: span,
  agent_setup: span,
  step_results: z.array(trialOrStepSchema.extend({ step_name: z.string() })).nullish(),
});
export type HarborResult = z.infer<typeof harborResultSchema>;

/** Harbor's results, by their folders' names, as our trials. Attempts are numbered in the order of their start. */
export function fromHarbor(results: ReadonlyMap<string, HarborResult>): Trial[] {
  const entryOf = ({ agent_info: info, config }: HarborResult): AgentEntry => ({
    agent: info.name,
    model: config.agent?.model_name ?? null,
    keys: config.agent ?? {},
  });
  const keyOf = (result: HarborResult): string => JSON.stringify(entryOf(result));
  const entries = [...new Map([...results.values()].map((it) => [keyOf(it), entryOf(it)]))].sort(
    ([a], [b]) => (a < b ? -1 : 1),
  );
  const variants = new Map(
    variantsOf(entries.map(([, entry]) => entry)).map((name, index) => [entries[index]?.[0], name]),
  );
  const attempts = new Map<string, number>();
  return [...results]
    .map(([name, result]) => toTrial(name, result, variants.get(keyOf(result))))
    .sort((a, b) => Date.parse(a.startedAt) - Date.parse(b.startedAt))
    .map((trial) => {
      const key = JSON.stringify([trial.taskPath, trial.agent, trial.model, trial.variant]);
      const attempt = (attempts.get(key) ?? 0) + 1;
      attempts.set(key, attempt);
      return { ...trial, attempt };
    });
}

function toTrial(name: string, result: HarborResult, variant: string | undefined): Trial {
  const { agent_info: info, config, task_id: task } = result;
  const parts = result.step_results ?? [];
  const steps = parts.map((step): StepResult => ({ name: step.step_name, ...outcomeOf(step, [step]) }));
  const outcome = outcomeOf(result, [result, ...parts], result.reward_valid);
  const untested = outcome.reward === null && outcome.error === null;
  const startedAt = result.started_at ?? result.finished_at ?? new Date(0).toISOString();
  const path = task.path ?? result.task_name;
  return {
    id: result.id,
    name,
    task: posix.basename(path === "." ? result.task_name : path),
    taskPath: task.git_url === undefined ? path : posix.join(posix.basename(task.git_url, ".git"), path),
    agent: info.name,
    agentVersion: info.version,
    model: config.agent?.model_name ?? null,
    variant,
    dataset: result.source ?? undefined,
    attempt: 1,
    sandbox: config.environment?.type ?? config.environment?.import_path ?? "docker",
    status: untested ? "skipped" : outcome.error ? "error" : "scored",
    ...outcome,
    ...(!result.agent_result && spendingOf(steps)),
    marks: untested ? [{ kind: "not-verified", message: "Harbor ran no tests." }] : outcome.marks,
    details: {},
    failedTests: [],
    warnings: [],
    logTail: null,
    cached: false,
    startedAt,
    finishedAt: result.finished_at ?? startedAt,
    phases: [
      ...phaseOf("start", result.environment_setup),
      ...phaseOf("setup", result.agent_setup),
      ...[outcome, ...steps].flatMap(({ phases }) => phases),
    ],
    ...(steps.length > 0 && { steps }),
  };
}

/** Harbor keeps a reward beside an exception that voids it. Such a reward is no score here. */
function outcomeOf(
  part: TrialOrStep,
  blamed: readonly TrialOrStep[],
  valid?: boolean,
): Omit<StepResult, "name"> {
  const exceptions = blamed.flatMap(({ exception_info: info }) => {
    if (!info) return [];
    const { kind, blame } = readException(info.exception_type);
    const voids = !(info.policy?.has_valid_reward ?? blame === "agent");
    return { kind, blame, voids, message: `${info.exception_type}: ${info.exception_message}` };
  });
  const scored = scoreOf(part.verifier_result?.rewards);
  const fatal = exceptions.find(({ voids, blame }) => voids || (scored === null && blame !== "agent"));
  let error: Failure | null = null;
  if (fatal)
    error = {
      kind: fatal.kind,
      owner: fatal.blame === "agent" ? "task" : fatal.blame,
      message: fatal.message,
    };
  else if (scored !== null && "owner" in scored) error = scored;
  else if (scored === null ? exceptions.length > 0 : valid === false)
    error = { kind: "reward-missing", owner: "task", message: "Harbor recorded no valid reward." };
  return {
    ...(error === null && scored !== null && "reward" in scored ? scored : { reward: null, rewards: null }),
    tests: null,
    error,
    marks: exceptions.filter((it) => it !== fatal).map(({ kind, message }) => ({ kind, message })),
    ...spending(part.agent_result),
    phases: [...phaseOf("agent", part.agent_execution), ...phaseOf("verify", part.verifier)],
  };
}

function scoreOf(
  written: Record<string, number | null> | null | undefined,
): Pick<Trial, "reward" | "rewards"> | Failure | null {
  if (!written) return null;
  const malformed = (message: string): Failure => ({ kind: "reward-malformed", owner: "task", message });
  const entries = Object.entries(written).flatMap(([key, value]) =>
    value === null ? [] : [[key, value] as const],
  );
  if (entries.length < Object.keys(written).length) return malformed("A reward is not a finite number.");
  const chosen = entries.find(([key]) => key === "reward" || entries.length === 1);
  if (!chosen) return malformed(`None of the rewards is named "reward": ${JSON.stringify(written)}.`);
  return { reward: chosen[1], rewards: Object.fromEntries(entries) };
}

function spending(used: TrialOrStep["agent_result"]): Pick<Trial, "usage" | "costUsd"> {
  if (!used || (used.n_input_tokens ?? used.n_output_tokens ?? used.cost_usd ?? null) === null)
    return { usage: null, costUsd: null };
  // Harbor counts no requests. There was at least one, which keeps a missing price from reading as free.
  const usage = {
    requests: 1,
    inputTokens: used.n_input_tokens ?? 0,
    cacheReadTokens: used.n_cache_tokens ?? 0,
    cacheWriteTokens: 0,
    outputTokens: used.n_output_tokens ?? 0,
  };
  return { usage, costUsd: used.cost_usd ?? null };
}

function phaseOf(phase: Phase, times: z.infer<typeof span>): Trial["phases"] {
  const { started_at: startedAt, finished_at: finishedAt } = times ?? {};
  return startedAt && finishedAt ? [{ phase, startedAt, finishedAt }] : [];
}
