import type { GatewaySession } from "@benchgate/registry";
import { LONGEST_TIMER_MS, untilAborted } from "@benchgate/task";

/** While the clock stands still, it is not read more often than this. */
const SHORTEST_TIMER_MS = 20;
/** How much longer a silent provider is listened to once time is up: the agent's limit again, within these bounds. */
const GRACE_MS = { least: 30_000, most: 290_000 };

/** An agent's time limit. It stands still while the model's provider keeps the agent waiting. */
export class AgentClock {
  readonly #timeUp = new AbortController();
  readonly signal: AbortSignal = this.#timeUp.signal;
  #timer: NodeJS.Timeout | undefined;
  #providerHeard: Promise<void> | undefined;

  /** With `seconds` null, time never runs out. */
  constructor(seconds: number | null, reason: Error, session: GatewaySession | null) {
    if (seconds === null) return;
    const limitMs = seconds * 1000;
    const read = (): number => performance.now() - (session?.waits?.().totalMs ?? 0);
    const endsAt = read() + limitMs;
    const check = (): void => {
      const leftMs = endsAt - read();
      if (leftMs > 0) {
        this.#timer = setTimeout(check, Math.min(Math.max(leftMs, SHORTEST_TIMER_MS), LONGEST_TIMER_MS));
        return;
      }
      this.#providerHeard = session?.timeUp?.(Math.min(Math.max(limitMs, GRACE_MS.least), GRACE_MS.most));
      this.#timeUp.abort(reason);
    };
    check();
  }

  /** After a time-out, waits until the session knows whether the provider had stalled, or until `signal` aborts. */
  async stop(signal: AbortSignal): Promise<void> {
    clearTimeout(this.#timer);
    const heard = this.#providerHeard;
    if (heard) await untilAborted(signal, () => heard).catch(() => undefined);
  }
}
