import type { IncomingHttpHeaders } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, messageOf } from "@benchgate/task";
import type { Admitted } from "./admit.js";
import { askedDelayMs, type Fault, type Faults } from "./faults.js";
import type { Progress } from "./outcomes.js";
import type { Reply, Upstream } from "./upstream.js";

/** The limits on time lie just under those of Codex, of the SDKs and of Node's fetch, so that we are first to see them. */
export const RETRY_LIMITS = {
  attempts: 60,
  /** At an endpoint that has never answered, whose address is most likely wrong. */
  attemptsUnanswered: 6,
  firstPauseMs: 500,
  retryingMs: 280_000,
  streamSilenceMs: 290_000,
  replySilenceMs: 590_000,
};
export type RetryLimits = typeof RETRY_LIMITS;

/** Pauses double this many times, and then stay as they are. */
const DOUBLINGS = 4;

/** An attempt that brought no reply to pass on, with what the client is told if it is the last. */
export interface FailedAttempt {
  fault: Fault;
  status: number;
  headers?: IncomingHttpHeaders;
  body?: string;
}

export function silenceMsOf({ call }: Admitted, limits: RetryLimits): number {
  return call.streams ? limits.streamSilenceMs : limits.replySilenceMs;
}

/** Sends one request until the provider takes it, rejects it for good, or a limit is reached. */
export class Attempts {
  /** Whether the provider may be at work on the request. */
  billable = false;

  constructor(
    private readonly route: { upstream: Upstream; limits: RetryLimits },
    private readonly request: Admitted,
    private readonly faults: Faults,
    private readonly signal: AbortSignal,
  ) {}

  async run(progress?: Progress): Promise<Reply | FailedAttempt> {
    const { upstream, limits } = this.route;
    const deadline = performance.now() + limits.retryingMs;
    for (let attempt = 1; ; attempt++) {
      progress?.sending();
      const result = await this.#attempt();
      if (!("fault" in result) || result.fault.remedy !== "retry" || this.billable) return result;
      const backOffMs = limits.firstPauseMs * 2 ** Math.min(attempt - 1, DOUBLINGS);
      const askedMs = askedDelayMs(result.headers ?? {}, result.body ?? "");
      const pauseMs =
        askedMs === undefined
          ? backOffMs * (1 - Math.random() / 4)
          : Math.max(askedMs, Math.min(backOffMs, 2 * limits.firstPauseMs));
      const attempts = upstream.hasAnswered ? limits.attempts : limits.attemptsUnanswered;
      if (attempt >= attempts || performance.now() + pauseMs > deadline)
        return { ...result, fault: { error: result.fault.error, remedy: "none" } };
      progress?.waiting(result.fault.error);
      await sleep(pauseMs, undefined, { signal: this.signal });
    }
  }

  async #attempt(): Promise<Reply | FailedAttempt> {
    const { upstream, limits } = this.route;
    this.signal.throwIfAborted();
    const silenceMs = silenceMsOf(this.request, limits);
    const stop = new AbortController();
    const abort = (): void => stop.abort();
    this.signal.addEventListener("abort", abort, { once: true });
    const timer = setTimeout(abort, silenceMs);
    let answered = false;
    try {
      const reply = await upstream.send(this.request, stop.signal, () => (this.billable ||= !answered));
      answered = true;
      this.billable = reply.status < 300;
      if (this.billable) return reply;
      const body = await upstream.readError(reply);
      const fault = this.faults.ofStatus(reply.status, body);
      const { status, headers } = reply;
      return status < 400 ? { fault, status: 502 } : { fault, status, headers, body };
    } catch (error) {
      this.signal.throwIfAborted();
      if (stop.signal.aborted) return { fault: this.faults.broken("silent", silenceMs), status: 504 };
      this.billable = false;
      return { fault: this.faults.unreachable(codeOf(error) ?? messageOf(error)), status: 502 };
    } finally {
      clearTimeout(timer);
      if (!this.billable) this.signal.removeEventListener("abort", abort);
    }
  }
}
