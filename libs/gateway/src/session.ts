import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import { endingMark } from "@benchgate/kit";
import type { GatewaySession, Grant, ProviderWait, Services, SharedLedger } from "@benchgate/registry";
import { infrastructureError, toFailure, type BenchgateError, type Note } from "@benchgate/task";
import { admit } from "./admit.js";
import { anthropic } from "./apis/anthropic.js";
import { gemini } from "./apis/gemini.js";
import { openai } from "./apis/openai.js";
import { RETRY_LIMITS } from "./attempts.js";
import { Refusal } from "./body.js";
import { requireAccount } from "./credentials.js";
import { Exchange, sendError, type SessionParts } from "./exchange.js";
import { Outcomes } from "./outcomes.js";
import { redact } from "./redact.js";
import { FileBudgets, sharedBudgets, type Budgets } from "./spending/budget.js";
import { TrialSpending } from "./spending/trial-spending.js";
import { Upstream } from "./upstream.js";

const APIS = { anthropic, gemini, openai };
/** Of the bodies of one trial's open requests, so that a sandbox cannot fill the host's memory. */
const MAX_HELD_BYTES = 128 * 2 ** 20;

export async function openSession(
  services: Services,
  grant: Grant,
  limits = RETRY_LIMITS,
  ledger?: SharedLedger,
): Promise<GatewaySession> {
  const account = requireAccount(services.env, grant.needs);
  const api = APIS[grant.needs.api];
  const budgets = ledger ? sharedBudgets(grant, ledger) : await FileBudgets.open(grant, services.locks);
  const upstream = new Upstream(api, account);
  const spending = new TrialSpending(grant, budgets, account.origin);
  const outcomes = new Outcomes(grant.needs);
  return new Session({ api, grant, account, upstream, spending, outcomes, limits }, budgets);
}

type Totals = ReturnType<GatewaySession["close"]>;

class Session implements GatewaySession {
  readonly token = `benchgate-${randomBytes(24).toString("hex")}`;
  readonly failed: AbortSignal;
  readonly #shared: SessionParts;
  readonly #budgets: Budgets;
  readonly #server = createServer({ keepAliveTimeout: 0, requestTimeout: 0 });
  readonly #connections = new Set<Duplex>();
  readonly #requests = new Map<AbortController, Promise<void>>();
  #heldBytes = 0;
  #listening: Promise<string> | undefined;
  #closing: Totals | undefined;

  constructor(shared: SessionParts, budgets: Budgets) {
    this.#shared = shared;
    this.#budgets = budgets;
    this.failed = shared.outcomes.failed;
    this.#server.on("connection", (connection: Duplex) => {
      this.#connections.add(connection);
      connection.once("close", () => this.#connections.delete(connection));
      if (this.#closing) connection.destroy();
    });
    this.#server.on("request", (request, response) => this.#begin(request, response));
  }

  serve(connection: Duplex): void {
    this.#server.emit("connection", connection);
  }

  listen(): Promise<string> {
    if (this.#closing) return Promise.reject(new Error("The gateway's session is closed."));
    this.#listening ??= once(this.#server.listen(0, "127.0.0.1"), "listening").then(
      () => `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`,
    );
    return this.#listening;
  }

  failure(): BenchgateError | null {
    return this.#shared.outcomes.failure();
  }

  answered(): boolean {
    return this.#shared.outcomes.answered;
  }

  marks(): Note[] {
    return this.#shared.outcomes.marks();
  }

  waits(): { totalMs: number; causes: readonly ProviderWait[] } {
    const { totalMs, causes } = this.#shared.outcomes.waits;
    return { totalMs, causes };
  }

  async timeUp(graceMs: number): Promise<void> {
    await this.#shared.outcomes.awaitSilentCalls(graceMs);
  }

  close(): Totals {
    return (this.#closing ??= this.#close());
  }

  async #close(): Totals {
    for (const gone of this.#requests.keys()) gone.abort();
    for (const connection of this.#connections) connection.destroy();
    await Promise.allSettled([this.#listening, ...this.#requests.values()]);
    this.#server.close();
    this.#shared.upstream.close();
    await this.#budgets.close();
    const { usage, costUsd } = this.#shared.spending;
    return { usage, costUsd };
  }

  #begin(request: IncomingMessage, response: ServerResponse): void {
    const gone = new AbortController();
    response.once("close", () => {
      if (!response.writableFinished) void this.#shared.outcomes.watching.then(() => gone.abort());
    });
    let held = 0;
    const hold = (bytes: number): boolean => {
      held += bytes;
      return (this.#heldBytes += bytes) <= MAX_HELD_BYTES;
    };
    const { api, grant } = this.#shared;
    const handled = admit(request, { api, grant, token: this.token }, hold)
      .then((admitted) => new Exchange(this.#shared, admitted, response, gone.signal).run())
      .catch((error: unknown) => {
        if (error instanceof Refusal) this.#refuse(error, response);
        else if (request.complete && !gone.signal.aborted) this.#crash(error, response);
      })
      .finally(() => {
        this.#heldBytes -= held;
        this.#requests.delete(gone);
      });
    this.#requests.set(gone, handled);
  }

  /** Such as a ledger that cannot be written. Nothing may be spent without it. */
  #crash(error: unknown, response: ServerResponse): void {
    const { kind, message } = toFailure(error);
    this.#shared.outcomes.fail(infrastructureError(kind, redact(message, this.#shared.account.value)));
    response.destroy();
  }

  #refuse({ status, message, model }: Refusal, response: ServerResponse): void {
    const { api, grant, outcomes } = this.#shared;
    const words = `The benchgate gateway refused the request. ${message}`;
    sendError(response, status, JSON.stringify(api.errorBody(status, words)));
    if (status === 413) outcomes.outgrown(endingMark("context-full", grant.needs.model, words));
    outcomes.refused(
      infrastructureError("request-refused", `The agent never reached its model. ${words}`),
      model,
    );
  }
}
