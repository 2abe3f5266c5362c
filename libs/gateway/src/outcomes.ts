import type { ModelNeeds } from "@benchgate/registry";
import { type BenchgateError, infrastructureError, type Note } from "@benchgate/task";
import type { Fault } from "./faults.js";
import { Waits } from "./waits.js";

/** One request's part in the trial's outcome. */
export interface Progress {
  /** It is held up by something that is not the agent's doing. */
  waiting(why: BenchgateError): void;
  /** An attempt leaves for the provider. */
  sending(): void;
  /** More of the model's output has arrived. */
  flowing(): void;
  /** The model had its say. `ending` is its mark, if it stopped early. */
  completed(ending: Note | null): void;
  /** A well-formed reply that holds nothing of the model's. */
  empty(error: BenchgateError): void;
  failed(fault: Fault): void;
  /** The trial has spent its own budget. */
  exhausted(error: BenchgateError): void;
  /** The agent hung up, or the session was closed. */
  abandoned(): void;
}

interface OpenCall {
  waiting: BenchgateError | null;
  sent: boolean;
  /** Output of the main model has come. */
  flowing: boolean;
  /** Set while `awaitSilentCalls` waits for the provider's next act. */
  onHeard?: () => void;
}

/** Decides whether the provider, the model or the agent settled how a trial went. */
export class Outcomes {
  readonly #stop = new AbortController();
  readonly failed: AbortSignal = this.#stop.signal;
  readonly waits = new Waits();
  /** Settles once requests whose client has gone may be dropped. */
  watching: Promise<unknown> = Promise.resolve();
  readonly #open = new Set<OpenCall>();
  #client: string | undefined;
  /** The main model's last failure, until a call made after it is answered. */
  #unmended: BenchgateError | null = null;
  #answered = { main: false, other: false };
  #called = false;
  #ending: Note | null = null;
  #spent: Note | null = null;
  /** What stood in the way of an answer, by whom it concerns. A stray is a request that is no model call. */
  readonly #obstacles: Partial<Record<"main" | "other" | "stray", BenchgateError>> = {};

  constructor(private readonly needs: ModelNeeds) {}

  get answered(): boolean {
    return this.#mainAnswered || this.#answered.other || this.#spent !== null;
  }

  get #mainAnswered(): boolean {
    return this.#answered.main || [...this.#open].some(({ flowing }) => flowing);
  }

  marks(): Note[] {
    return [this.#ending, this.#spent].filter((mark) => mark !== null);
  }

  fail(error: BenchgateError): void {
    this.#stop.abort(error);
  }

  /** Whether it is the program that made the first model call, and not one that the agent ran with its token. */
  isAgent(userAgent = ""): boolean {
    const program = userAgent.split(/[/ ]/, 1)[0];
    return program === (this.#client ??= program);
  }

  /** The gateway turned a request down. A model outside the grant is taken for the one that the agent wanted. */
  refused(error: BenchgateError, model: string | undefined): void {
    const { model: main, backgroundModels } = this.needs;
    if (model === undefined) this.#obstacles.stray = error;
    else if (model !== main && backgroundModels.includes(model)) this.#obstacles.other = error;
    else this.#obstacles.main = error;
  }

  /** The agent's request was too large for the gateway itself. */
  outgrown(ending: Note): void {
    if (this.#answered.main) this.#ending = ending;
  }

  /** A call of a background model, or a count of tokens. An agent can go on without those that are refused. */
  beginOther(): Progress {
    const timer = this.waits.begin();
    const call = this.#track();
    const end = (): void => {
      this.#open.delete(call);
      timer.end("replied");
    };
    return {
      waiting: (why) => {
        timer.hold(why);
        this.#obstacles.other = call.waiting = why;
      },
      sending: () => timer.resume(),
      flowing: () => (call.waiting = null),
      completed: () => {
        this.#answered.other = true;
        end();
      },
      empty: end,
      failed: ({ error, remedy }) => {
        this.#obstacles.other = error;
        if (remedy === "retry") {
          timer.hold(error);
          timer.end("failed");
        }
        if (remedy === "none" || remedy === "another-key") this.fail(error);
        end();
      },
      exhausted: (error) => {
        this.#exhaust(error);
        end();
      },
      abandoned: () => {
        if (this.#open.has(call)) this.#unmended = call.waiting ?? this.#unmended;
        end();
      },
    };
  }

  beginMain(): Progress {
    const timer = this.waits.begin();
    const call = this.#track();
    this.#called = true;
    // A call that was already under way when another broke is not the agent asking again.
    let mends = this.#unmended;
    const mend = (): void => {
      if (this.#unmended === mends) this.#unmended = null;
    };
    const end = (act: () => void): void => {
      if (this.#open.delete(call)) act();
      call.onHeard?.();
      timer.end("replied");
    };
    return {
      waiting: (why) => {
        timer.hold(why);
        call.waiting = why;
        mends = this.#unmended;
        call.onHeard?.();
      },
      sending: () => {
        timer.resume();
        call.sent = true;
      },
      flowing: () => {
        if (!this.#open.has(call)) return;
        Object.assign(call, { waiting: null, flowing: true });
        this.#ending = null;
        mend();
        call.onHeard?.();
      },
      completed: (ending) =>
        end(() => {
          mend();
          this.#answered.main = true;
          this.#ending = ending;
        }),
      empty: (error) =>
        end(() => {
          mend();
          this.#obstacles.main = error;
        }),
      failed: (fault) =>
        end(() => {
          if (fault.remedy === "retry") {
            timer.hold(fault.error);
            timer.end("failed");
          }
          if (this.#isFinal(fault)) this.fail(fault.error);
          this.#unmended = fault.error;
        }),
      exhausted: (error) => end(() => this.#exhaust(error)),
      abandoned: () =>
        end(() => {
          this.#unmended = call.waiting ?? this.#unmended;
          this.#answered.main ||= call.flowing;
        }),
    };
  }

  /**
   * For when the agent's time is up. A model that thinks and a provider that has stalled are both silent, so
   * open calls are kept until the provider does something. One that stays silent for `graceMs` has failed.
   */
  async awaitSilentCalls(graceMs: number): Promise<void> {
    const message = `The provider of ${this.needs.model} was silent when the agent's time ran out, and for ${Math.round(graceMs / 1000)} s more. Run the trial again.`;
    const heard = (call: OpenCall): Promise<void> =>
      new Promise((resolve) => {
        const timer = setTimeout(() => {
          call.waiting = infrastructureError("provider-failed", message);
          resolve();
        }, graceMs).unref();
        call.onHeard = () => {
          clearTimeout(timer);
          resolve();
        };
      });
    const silent = this.#mainAnswered ? [...this.#open].filter(({ sent, waiting }) => sent && !waiting) : [];
    this.watching = Promise.all(silent.map(heard));
    await this.watching;
  }

  failure(): BenchgateError | null {
    if (this.#spent) return null;
    if (this.failed.aborted) return this.failed.reason as BenchgateError;
    const trouble = [...this.#open].find((call) => call.waiting)?.waiting ?? this.#unmended;
    if (trouble) return trouble;
    if (this.#mainAnswered) return null;

    const { main, other, stray } = this.#obstacles;
    if (main) return main;
    if (this.#called) {
      const message = `${this.needs.model} had sent nothing when the agent ended. Run the trial again, or give the agent more time.`;
      return infrastructureError("provider-failed", message);
    }
    return this.#answered.other ? null : (other ?? stray ?? null);
  }

  #track(): OpenCall {
    const call: OpenCall = { waiting: null, sent: false, flowing: false };
    this.#open.add(call);
    return call;
  }

  /** Once the key and the model have worked, one rejection may be that request's own fault. The next call tells. */
  #isFinal({ error, remedy }: Fault): boolean {
    if (remedy === "retry" || remedy === "another-request") return false;
    return remedy === "none" || !this.#answered.main || this.#unmended?.kind === error.kind;
  }

  #exhaust(error: BenchgateError): void {
    if (this.failed.aborted) return;
    this.#spent = { kind: error.kind, message: error.message };
    this.#stop.abort(error);
  }
}
