import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { Writable } from "node:stream";
import { endingMark, type Grant } from "@benchgate/registry";
import { isBenchgateError } from "@benchgate/task";
import type { Admitted } from "./admit.js";
import type { Api, Reading } from "./apis/api.js";
import { Attempts, silenceMsOf, type FailedAttempt, type RetryLimits } from "./attempts.js";
import type { Account } from "./credentials.js";
import { Faults, type Fault } from "./faults.js";
import { Meter } from "./meter.js";
import type { Outcomes, Progress } from "./outcomes.js";
import { relay, type Ending } from "./relay.js";
import { OwnBudgetSpent } from "./spending/budget.js";
import type { TrialSpending } from "./spending/trial-spending.js";
import type { Reply, Upstream } from "./upstream.js";

const CONTROL_PROMPT = "Reply with the word OK.";

/** What the requests of one session share. */
export interface SessionParts {
  api: Api;
  grant: Grant;
  account: Account;
  upstream: Upstream;
  spending: TrialSpending;
  outcomes: Outcomes;
  limits: RetryLimits;
}

/** The gateway has done the retrying, and says so in the header that the SDKs obey. */
export function sendError(
  to: ServerResponse,
  status: number,
  body: string,
  headers?: IncomingHttpHeaders,
): void {
  to.writeHead(status, { "content-type": "application/json", ...headers, "x-should-retry": "false" }).end(
    body,
  );
}

function isUnexplained({ remedy, ending }: Fault): boolean {
  return remedy === "another-request" && !ending;
}

/** Takes one admitted request to the provider and its reply back. */
export class Exchange {
  /** Whether it is the agent's own call of the trial's model. */
  readonly #isMain: boolean;
  /** Unset for a request that has no bearing on the outcome. */
  readonly #progress?: Progress;
  readonly #faults: Faults;

  /** `signal` aborts when the client is gone. */
  constructor(
    private readonly shared: SessionParts,
    private readonly request: Admitted,
    private readonly response: ServerResponse,
    private readonly signal: AbortSignal,
  ) {
    const { call, headers } = request;
    const { grant, outcomes, account } = shared;
    const isAgent = outcomes.isAgent(headers["user-agent"]);
    this.#isMain = isAgent && call.model === grant.needs.model && !call.free;
    if (this.#isMain) this.#progress = outcomes.beginMain();
    else if (isAgent) this.#progress = outcomes.beginOther();
    this.#faults = new Faults(account, call.model);
  }

  async run(): Promise<void> {
    try {
      let miss = await this.#forward();
      if (miss && this.#isMain && isUnexplained(miss.fault)) miss = await this.#blame(miss);
      if (miss) this.#giveUp(miss);
    } catch (error) {
      if (isBenchgateError(error) && error.kind === "budget-spent") {
        if (error instanceof OwnBudgetSpent) this.#progress?.exhausted(error);
        this.#giveUp({ fault: { error, remedy: "none" }, status: 402 });
      } else if (!this.signal.aborted) {
        throw error;
      }
    } finally {
      this.#progress?.abandoned();
    }
  }

  #forward(): Promise<FailedAttempt | null> {
    return this.#send(this.request, (reply, meter) => this.#deliver(reply, meter));
  }

  /** Reserves, sends and pays. Gives null if a reply came, which `take` has then read. */
  async #send(
    request: Admitted,
    take: (reply: Reply, meter: Meter) => Promise<void>,
  ): Promise<FailedAttempt | null> {
    const { shared, signal } = this;
    const bill = request.call.free
      ? null
      : await shared.spending.reserve(request, signal, (why) => this.#progress?.waiting(why));
    const attempts = new Attempts(shared, request, this.#faults, signal);
    let meter: Meter | undefined;
    try {
      const result = await attempts.run(this.#progress);
      if ("fault" in result) return result;
      meter = new Meter(request.call, /event-stream/i.test(result.headers["content-type"] ?? ""));
      await take(result, meter);
      return null;
    } finally {
      const reading = meter?.reading ?? null;
      const lost = Boolean(reading?.error) || (!reading?.stop && !signal.aborted);
      if (attempts.billable) bill?.pay(reading, meter?.bytes ?? 0, lost);
      else bill?.cancel();
    }
  }

  /**
   * A rejection that does not explain itself gets a control: the same request, with one short message for its
   * conversation. If the provider answers that, and then rejects the request again, it cannot take the conversation.
   */
  async #blame(rejected: FailedAttempt): Promise<FailedAttempt | null> {
    const body = this.shared.api.withPrompt(this.request.body, CONTROL_PROMPT);
    const control = { ...this.request, body, payload: Buffer.from(JSON.stringify(body)) };
    const seen = { answered: false };
    const miss = await this.#send(control, async (reply, meter) => {
      await this.#relay(reply, meter, new Writable({ write: (_chunk, _encoding, done) => done() }));
      seen.answered = meter.reading.stop !== null && !meter.reading.error;
    });
    if (!seen.answered) return miss && miss.fault.remedy !== "another-request" ? miss : rejected;
    const again = await this.#forward();
    if (!again || !isUnexplained(again.fault)) return again;
    const detail = `${again.fault.error.message} It answered the same request with a short conversation.`;
    return {
      ...again,
      fault: { ...again.fault, ending: endingMark("context-full", control.call.model, detail) },
    };
  }

  async #deliver(reply: Reply, meter: Meter): Promise<void> {
    const { response, request } = this;
    response.writeHead(reply.status, reply.headers).flushHeaders();
    let judged = false;
    // The agent may end on its last event, before the connection does.
    const ending = await this.#relay(reply, meter, response, () => (judged ||= this.#judge(meter.reading)));
    judged ||= this.#judge(meter.reading);
    if (this.signal.aborted) return;
    if (judged || (request.call.free && ending === "whole")) {
      response.end();
    } else {
      this.#report(this.#faults.broken(ending, silenceMsOf(request, this.shared.limits)));
      // So that the client cannot take it for a whole reply. What was already written still arrives.
      const { socket } = response;
      socket?.end(() => socket.destroy());
    }
  }

  async #relay({ body }: Reply, meter: Meter, to: Writable, onRead?: () => void): Promise<Ending> {
    const limits = { key: this.shared.account.value, idleMs: silenceMsOf(this.request, this.shared.limits) };
    const ending = await relay(body, to, limits, (chunk) => {
      meter.push(chunk);
      onRead?.();
    });
    if (ending === "whole") meter.end();
    return ending;
  }

  /** Reports what the reply has shown, and says whether that is its outcome. */
  #judge({ error, stop, ending, answered, thought, tokens }: Reading): boolean {
    if (error) {
      this.#report(this.#faults.ofEvent(error, this.shared.outcomes.answered));
    } else if (stop === null) {
      if (answered || thought) this.#progress?.flowing();
    } else if (ending) {
      this.#progress?.completed(this.#faults.stopped(ending, stop));
    } else if (answered || thought || (tokens?.output ?? 0) > 1 || stop.startsWith("MALFORMED")) {
      this.#progress?.completed(null);
    } else {
      this.#progress?.empty(this.#faults.empty(stop));
    }
    return error !== null || stop !== null;
  }

  #giveUp({ fault, status, headers, body }: FailedAttempt): void {
    const ours = JSON.stringify(this.shared.api.errorBody(status, fault.error.message));
    // Clients retry a 5xx, which a conversation that is too long would only get again.
    if (body) sendError(this.response, fault.ending && status >= 500 ? 400 : status, body, headers);
    else sendError(this.response, status, ours);
    this.#report(fault);
  }

  #report(fault: Fault): void {
    if (fault.ending) this.#progress?.completed(fault.ending);
    else this.#progress?.failed(fault);
  }
}
