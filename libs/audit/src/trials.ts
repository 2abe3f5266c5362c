import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Agent } from "@benchgate/registry";
import { lostNetwork, type CallControl, type Scheduler } from "@benchgate/runner";
import {
  BenchgateError,
  toFailure,
  writeJsonAtomic,
  type Failure,
  type Task,
  type Trial,
} from "@benchgate/task";
import { defaultRetry, type TrialScript, type TrialSpec } from "@benchgate/trial";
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
  /** The folder of this task's logs. */
  readonly dir: string;
  /** Whether a trial's result may be an outage's doing. */
  disturbed = false;
  #done = 0;

  constructor(
    /** The task's oracle trial, which the others are like. */
    private readonly like: TrialSpec,
    private readonly parentDir: string,
    private readonly scheduler: Scheduler,
    private readonly control: CallControl,
  ) {
    this.dir = join(parentDir, like.identity.name);
  }

  /** It rejects on a failure of ours, which must never pass for a caught mutant or a stopped probe. */
  async run(label: string, task: Task, script: TrialScript, agent = label): Promise<Trial> {
    const { signal, onEvent } = this.control;
    const { identity, reading, settings } = this.like;
    const spec = {
      ...this.like,
      identity: { ...identity, name: label, agent },
      reading: { ...reading, task },
    };
    const dir = join(this.dir, label);
    let trial: Trial | undefined;
    const halt = await this.scheduler.runAll([spec], {
      script,
      config: settings.config,
      sandbox: identity.sandbox,
      dir: this.parentDir,
      retry: defaultRetry(settings.config),
      signal,
      onEvent,
      async begin() {
        await rm(dir, { recursive: true, force: true });
        await mkdir(dir, { recursive: true });
        return dir;
      },
      finish: (_spec, result) => Promise.resolve(void (trial = result)),
    });
    if (!trial) throw errorOf(halt ?? toFailure(signal.reason));
    await writeJsonAtomic(join(dir, "result.json"), trial);
    if (trial.error && trial.error.owner !== "task") throw errorOf(trial.error);
    if (lostNetwork(trial)) this.disturbed = true;
    onEvent({ type: "audit-progress", taskPath: identity.taskPath, step: label, done: ++this.#done });
    return trial;
  }
}

function errorOf({ owner, kind, message }: Failure): BenchgateError {
  return new BenchgateError(owner, kind, message);
}

/** Like `Promise.all`, but nothing still runs when it rejects. */
export async function allEnded<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
