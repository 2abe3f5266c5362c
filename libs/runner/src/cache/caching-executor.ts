import type { Image } from "@benchgate/registry";
import { trialSchema, type Trial } from "@benchgate/task";
import type { ImageControl } from "../trial/images.js";
import type { Executor, TrialControl, TrialSpec } from "../trial/spec.js";
import type { ResultCache } from "./result-cache.js";
import { asCached, isSound } from "./trials.js";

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

  run(spec: TrialSpec, control: TrialControl): Promise<Trial> {
    const run = (): Promise<Trial> => this.executor.run(spec, control);
    // An audit is cached whole.
    if (control.script) return run();
    const reused = (trial: Trial): Trial => asCached(trial, spec.identity);
    return this.cache.through(spec, { ...control, schema: trialSchema, sound: isSound, reused }, run);
  }
}
