import { setImmediate as nextTurn } from "node:timers/promises";
import { infrastructureError, untilAborted } from "@benchgate/task";

/** The work that one stage has asked of its gate. None of it outlives the stage. */
export class StageWork {
  readonly #started: Promise<unknown>[] = [];
  #lastInTurn: Promise<unknown> = Promise.resolve();
  #ended = false;

  constructor(private readonly signal: AbortSignal) {}

  start<T>(work: () => Promise<T>): Promise<T> {
    const refusal = (): Error =>
      infrastructureError("plugin-failed", "A stage used its gate after it had ended.");
    const started = this.#ended
      ? Promise.reject(this.signal.aborted ? (this.signal.reason as Error) : refusal())
      : work();
    this.#started.push(started.catch(() => undefined));
    return started;
  }

  /** Starts when earlier work of this kind has ended. Its failure is the stage's, even if the stage ignores it. */
  startInTurn<T>(work: () => Promise<T>): Promise<T> {
    return this.start(() => (this.#lastInTurn = this.#lastInTurn.then(work)) as Promise<T>);
  }

  /** What the stage gives, once its work has ended. After an abort it waits for that work, but not for the stage. */
  async outcomeOf<T>(stage: () => Promise<T>): Promise<T> {
    this.signal.throwIfAborted();
    const outcome = stage();
    await untilAborted(this.signal, () => outcome).catch(() => undefined);
    this.#ended = true;
    await Promise.all(this.#started);
    await this.#lastInTurn;
    // An interrupted stage that only awaited its work has its results by the next turn.
    const givenUp = nextTurn().then(() => Promise.reject(this.signal.reason as Error));
    return Promise.race([outcome, givenUp]);
  }
}
