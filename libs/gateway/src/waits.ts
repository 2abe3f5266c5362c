import type { ProviderWait } from "@benchgate/registry";
import type { BenchgateError } from "@benchgate/task";

/** The longest that an agent's own pause before it asks again is taken to be. */
const LONGEST_BACK_OFF_MS = 60_000;
const MAX_RECORDED = 1000;

/** One request's part in the time that its agent is kept waiting. */
export interface RequestTimer {
  /** The provider failed it, or it has no room in the budget. The attempt that failed counts as a wait. */
  hold(why: BenchgateError): void;
  resume(): void;
  /** `failed` leaves the agent waiting until it asks again. */
  end(how: "replied" | "failed"): void;
}

interface OpenRequest {
  held: boolean;
  /** How long the agent has waited for the present attempt alone. */
  attemptMs: number;
}

/**
 * Measures how long a provider keeps an agent from working. Time counts once, however many requests wait, and
 * only while the agent has nothing else: no other request is being served, and no reply has come since its last.
 */
export class Waits {
  readonly causes: ProviderWait[] = [];
  readonly #open = new Set<OpenRequest>();
  #totalMs = 0;
  #hasReply = false;
  #backOffLeftMs = 0;
  #countedUntil: number;

  constructor(private readonly now = (): number => performance.now()) {
    this.#countedUntil = now();
  }

  get totalMs(): number {
    this.#count();
    return this.#totalMs;
  }

  begin(): RequestTimer {
    const request: OpenRequest = { held: false, attemptMs: 0 };
    this.#count();
    this.#open.add(request);
    this.#hasReply = false;
    this.#backOffLeftMs = 0;
    return {
      hold: ({ kind, message }) => {
        this.#count();
        if (!request.held && this.causes.length < MAX_RECORDED)
          this.causes.push({ at: new Date().toISOString(), kind, message });
        this.#totalMs += request.attemptMs;
        Object.assign(request, { held: true, attemptMs: 0 });
      },
      resume: () => {
        this.#count();
        request.held = false;
      },
      end: (how) => {
        this.#count();
        if (!this.#open.delete(request)) return;
        if (how === "replied") this.#hasReply = true;
        else this.#backOffLeftMs = LONGEST_BACK_OFF_MS;
      },
    };
  }

  #count(): void {
    const elapsedMs = this.now() - this.#countedUntil;
    this.#countedUntil += elapsedMs;
    const backOffMs = Math.min(elapsedMs, this.#backOffLeftMs);
    this.#backOffLeftMs -= backOffMs;
    if (this.#hasReply) return;
    const [served, ...others] = [...this.#open].filter(({ held }) => !held);
    if (!served) this.#totalMs += this.#open.size > 0 ? elapsedMs : backOffMs;
    else if (others.length === 0) served.attemptMs += elapsedMs;
  }
}
