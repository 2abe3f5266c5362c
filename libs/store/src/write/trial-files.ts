import { basename, dirname } from "node:path";
import { pathToFileURL } from "node:url";
import {
  maskSecretsIn,
  SCHEMA_VERSION,
  sha256,
  type Phase,
  type StepResult,
  type Trial,
} from "@benchgate/task";
import { causeOf, exceptionTypesOf } from "@benchgate/trial";
import type { HarborKeys, PlannedSpec } from "../job/request.js";

type TrialOrStep = Omit<StepResult, "name">;

export function exceptionOf(part: TrialOrStep): { type: string; message: string } | null {
  const cause = causeOf(part);
  return cause && { type: exceptionTypesOf(cause.kind)[0], message: cause.message };
}

/** Harbor averages by this name, so it carries the variant. */
export function agentName({ agent, variant }: Pick<Trial, "agent" | "variant">): string {
  return variant === undefined ? agent : `${agent}[${variant}]`;
}

export function agentConfig({ identity, settings, agent, asked }: PlannedSpec): object {
  const { concurrency } = agent ?? {};
  return {
    name: identity.agent,
    model_name: identity.model,
    kwargs: maskSecretsIn(agent?.options ?? settings.config.options.agents[identity.agent] ?? {}),
    ...asked?.agent,
    ...(concurrency && {
      // Harbor refuses a limit over the job's.
      n_concurrent: Math.min(concurrency.limit, settings.config.concurrency),
      concurrency_group: concurrency.group,
    }),
  };
}

/** The keys that a job's files and its trials' have in common. Harbor's `type` takes only its own backends' names. */
export function sharedConfig(sandbox: string, asked: HarborKeys = {}): HarborKeys {
  const provider = ["docker", "daytona"].includes(sandbox)
    ? { type: sandbox }
    : { import_path: `benchgate:${sandbox}` };
  return { ...asked, environment: { ...provider, ...asked.environment } };
}

export function taskConfig({ identity }: PlannedSpec): object {
  return { path: identity.taskPath, source: identity.dataset };
}

export function trialConfig(spec: PlannedSpec, dir: string): object {
  return {
    task: taskConfig(spec),
    trial_name: spec.identity.name,
    trials_dir: dirname(dir),
    agent: agentConfig(spec),
    ...sharedConfig(spec.identity.sandbox, spec.asked?.job),
    job_id: spec.settings.runId,
  };
}

export function trialLock(spec: PlannedSpec): object {
  const shared = sharedConfig(spec.identity.sandbox, spec.asked?.job);
  return {
    schema_version: 2,
    task: {
      name: spec.identity.task,
      type: "local",
      digest: `sha256:${checksum(spec)}`,
      ...taskConfig(spec),
    },
    agent: agentConfig(spec),
    ...shared,
    extra_instructions: shared.extra_instructions?.map((text) => ({ digest: `sha256:${sha256(text)}` })),
    verifier: { ...shared.verifier, environment_mode: verifierMode(spec) },
  };
}

/** Harbor's `result.json`. Our own result is in it under `benchgate`, so that one write stores both. */
export function trialResult(spec: PlannedSpec, trial: Trial, dir: string): object {
  return {
    schema_version: 1,
    id: trial.id,
    task_name: spec.reading.task?.packageName ?? trial.task,
    trial_name: basename(dir),
    trial_uri: pathToFileURL(dir).href,
    task_id: { path: trial.taskPath },
    source: trial.dataset ?? null,
    task_checksum: checksum(spec),
    config: trialConfig(spec, dir),
    agent_info: {
      name: agentName(trial),
      version: trial.agentVersion ?? "unknown",
      model_info: modelInfo(trial.model),
    },
    agent_result: spendingFields(trial),
    verifier_result: trial.rewards && { rewards: trial.rewards },
    verifier_environment_mode: verifierMode(spec),
    exception_info: exceptionInfo(trial, trial.finishedAt),
    reward_valid: trial.status === "scored",
    started_at: trial.startedAt,
    finished_at: trial.finishedAt,
    environment_setup: timing(trial, "build", "start"),
    agent_setup: timing(trial, "setup"),
    agent_execution: timing(trial, "agent"),
    verifier: timing(trial, "verify"),
    step_results:
      trial.steps?.map((step) => ({
        step_name: step.name,
        agent_result: spendingFields(step),
        verifier_result: step.rewards && { rewards: step.rewards },
        exception_info: exceptionInfo(step, step.phases.at(-1)?.finishedAt ?? trial.finishedAt),
        agent_execution: timing(step, "agent"),
        verifier: timing(step, "verify"),
      })) ?? null,
    benchgate: { schemaVersion: SCHEMA_VERSION, ...trial },
  };
}

function exceptionInfo(part: TrialOrStep, when: string): object | null {
  const exception = exceptionOf(part);
  return (
    exception && {
      exception_type: exception.type,
      exception_message: exception.message,
      exception_traceback: "",
      occurred_at: when,
    }
  );
}

export function spendingFields({ usage, costUsd }: Pick<Trial, "usage" | "costUsd">): object {
  return {
    n_input_tokens: usage?.inputTokens ?? null,
    n_cache_tokens: usage?.cacheReadTokens ?? null,
    n_output_tokens: usage?.outputTokens ?? null,
    cost_usd: costUsd,
  };
}

export function modelInfo(model: string | null): { name: string; provider: string | null } | null {
  if (model === null) return null;
  const slash = model.indexOf("/");
  return { name: model.slice(slash + 1), provider: slash < 0 ? null : model.slice(0, slash) };
}

function verifierMode({ reading, settings }: PlannedSpec): string | null {
  if (reading.task?.steps.length) return null;
  return reading.task?.verifier.separate || settings.config.separateVerifier ? "separate" : "shared";
}

function checksum({ taskDigest }: PlannedSpec): string {
  return taskDigest?.replace(/^sha256:/, "") ?? "0".repeat(64);
}

function timing(part: TrialOrStep, ...phases: Phase[]): object | null {
  const spans = part.phases.filter(({ phase }) => phases.includes(phase));
  return spans[0] ? { started_at: spans[0].startedAt, finished_at: spans.at(-1)?.finishedAt } : null;
}
