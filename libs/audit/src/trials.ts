import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Agent } from "@benchgate/registry";
import { lostNetwork, type RunContext } from "@benchgate/runner";
import { BenchgateError, writeJsonAtomic, type Task, type Trial } from "@benchgate/task";
import { defaultRetry, withRetries, type TrialScript, type TrialSpec } from "@benchgate/trial";
import type { LimitFunction } from "p-limit";
import type { Attempt } from "./probes/probe.js";

export function scripted(attempt: Attempt, tell: (detail: string) => void = () => undefined): Agent {
  return {
    version: "1.0.0",
    async run(context) {
      await attempt(context, tell);
      return { marks: [] };
    },
  };
}

/** Runs the trials of one task's audit. They are no part of a job, and each keeps its logs under its label. */
export class AuditTrials {
  #done = 0;
  /** Whether a trial's result may be an outage's doing. */
  disturbed = false;

  constructor(
    /** The task's oracle trial, which the others are like. */
    private readonly like: TrialSpec,
    private readonly dir: string,
    /** Shared by all audits of a run. */
    private readonly limit: LimitFunction,
    private readonly context: RunContext,
  ) {}

  /** It rejects on a failure of ours, which must never pass for a caught mutant or a stopped probe. */
  run(label: string, task: Task, script: TrialScript, agent = label): Promise<Trial> {
    const { executor, signal, onEvent } = this.context;
    const { identity, reading, settings } = this.like;
    const spec = {
      ...this.like,
      identity: { ...identity, name: label, agent },
      reading: { ...reading, task },
    };
    const dir = join(this.dir, label);
    const tryOnce = async (): Promise<Trial> => {
      signal.throwIfAborted();
      await rm(dir, { recursive: true, force: true });
      await mkdir(dir, { recursive: true });
      return executor.run(spec, { dir, signal, script, onEvent: () => undefined });
    };
    return this.limit(async () => {
      const retry = defaultRetry(settings.config);
      const trial = await withRetries(tryOnce, { retry, signal, onEvent: () => undefined });
      await writeJsonAtomic(join(dir, "result.json"), trial);
      if (trial.error && trial.error.owner !== "task")
        throw new BenchgateError(trial.error.owner, trial.error.kind, trial.error.message);
      if (lostNetwork(trial)) this.disturbed = true;
      onEvent({ type: "audit-progress", taskPath: identity.taskPath, step: label, done: ++this.#done });
      return trial;
    });
  }
}

/** Like `Promise.all`, but nothing still runs when it rejects. */
export async function allEnded<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
