import { constants } from "node:os";

const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** One Ctrl-C can arrive twice: from the terminal, and from npm or a shell that passes it on. */
export const SAME_INTERRUPT_MS = 1000;

/** Turns signals and crashes into an abort, so that the run cleans up and stores its result before we exit. */
export class Interrupts {
  /** Set once a signal has come. */
  exitCode: number | undefined;
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;

  constructor(explain: { signal: (name: string) => Error; crash: (error: unknown) => Error }) {
    let firstAt = 0;
    for (const name of signals) {
      process.on(name, () => {
        if (this.exitCode === undefined) firstAt = performance.now();
        // Whoever insists need not wait. The next run removes what this one leaves.
        else if (performance.now() - firstAt > SAME_INTERRUPT_MS) process.exit(this.exitCode);
        this.exitCode ??= 128 + constants.signals[name];
        this.#controller.abort(explain.signal(name));
      });
    }
    process.on("uncaughtException", (error) => this.#controller.abort(explain.crash(error)));
  }
}
