import type { Image } from "@benchgate/registry";
import { trialSchema, type Trial } from "@benchgate/task";
import type { ImageControl, Executor, TrialControl, TrialSpec } from "@benchgate/trial";
import type { ResultCache, Reuse } from "./result-cache.js";
import { asCached, isSound, limitsThatEnded } from "./trials.js";

/** Reuses the trials of runs whose settings ask for that. */
export class CachingExecutor implements Executor {
  constructor(
    private readonly executor: Executor,
    private readonly cache: ResultCache,
  ) {}

  images(spec: TrialSpec, control: ImageControl): Promise<Image[]> {
    return this.executor.images(spec, control);
  }

  tags(...args: Parameters<Executor["tags"]>): ReturnType<Executor["tags"]> {
    return this.executor.tags(...args);
  }

  async run(spec: TrialSpec, control: TrialControl): Promise<Trial> {
    const run = (): Promise<Trial> => this.executor.run(spec, control);
    // An audit is cached whole.
    if (control.script || !spec.settings.cache) return run();
    const { config } = spec.settings;
    const { dir, signal } = control;
    const reuse: Reuse<Trial> = {
      also: spec.identity.agent === "nop" ? await this.#oracleRunOf(spec, signal) : null,
      dir,
      signal,
      schema: trialSchema,
      sound: (trial) => isSound(trial, config),
      condition: (trial) => limitsThatEnded(trial, config),
      reused: (trial) => asCached(trial, spec.identity),
    };
    return this.cache.through(spec, reuse, run);
  }

  /**
   * In an outage nop scores 0 whatever the tests are worth, and only the oracle's failure shows that. So nop's
   * key holds the run in which the oracle passed: an earlier one whose result is kept, or else this one.
   */
  async #oracleRunOf(nop: TrialSpec, signal: AbortSignal): Promise<string | null> {
    const { reading, identity, settings } = nop;
    if (!reading.task?.hasSolution) return null;
    const oracle = { ...nop, identity: { ...identity, agent: "oracle" } };
    const earlier = settings.cache === "reuse" ? await this.cache.runThatKept(oracle, signal) : undefined;
    return earlier ?? settings.runId;
  }
}
