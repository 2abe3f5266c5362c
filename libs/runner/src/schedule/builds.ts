import type { Executor, TrialSpec } from "@benchgate/trial";
import pLimit, { type LimitFunction } from "p-limit";

/** A build's log waits in memory for the task's first trial. */
const MOST_LOG_CHARACTERS = 1_000_000;

/** Makes each task's images ahead of its trials, so that a build takes no trial's place. */
export class Builds {
  readonly #made = new Map<string, Promise<unknown>>();
  readonly #logs = new Map<string, string>();
  readonly #limit: LimitFunction;

  constructor(
    private readonly executor: Executor,
    atOnce: number,
    private readonly signal: AbortSignal,
  ) {
    this.#limit = pLimit(atOnce);
  }

  get underWay(): number {
    return this.#limit.activeCount + this.#limit.pendingCount;
  }

  /** It never rejects: the trial meets the same failure, and records it. */
  ready(spec: TrialSpec): Promise<unknown> {
    const { dir } = spec.reading;
    const onLog = (text: string): void => {
      const log = (this.#logs.get(dir) ?? "") + text;
      const tooLong = log.length > 2 * MOST_LOG_CHARACTERS;
      this.#logs.set(dir, tooLong ? `[cut]\n${log.slice(-MOST_LOG_CHARACTERS)}` : log);
    };
    const build = (): Promise<unknown> => this.executor.images(spec, { signal: this.signal, onLog });
    const made = this.#made.get(dir) ?? this.#limit(build).catch(() => undefined);
    this.#made.set(dir, made);
    return made;
  }

  /** Gives a task's log once. */
  takeLog({ reading: { dir } }: TrialSpec): string | undefined {
    const log = this.#logs.get(dir);
    this.#logs.delete(dir);
    return log;
  }
}
