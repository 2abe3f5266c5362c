import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import {
  endingMark,
  type GatewaySession,
  type Grant,
  type Services,
  type SharedLedger,
} from "@benchgate/registry";
import { infrastructureError, toFailure } from "@benchgate/task";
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
import { FileBudgets, sharedBudgets } from "./spending/budget.js";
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
  const token = `benchgate-${randomBytes(24).toString("hex")}`;
  const requests = new Requests({ api, grant, account, upstream, spending, outcomes, limits }, token);
  const connections = new Set<Duplex>();
  let listening: Promise<string> | undefined;
  let closing: ReturnType<GatewaySession["close"]> | undefined;

  const server = createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, (request, response) =>
    requests.begin(request, response),
  );
  server.on("connection", (connection: Duplex) => {
    connections.add(connection);
    connection.once("close", () => connections.delete(connection));
    if (closing) connection.destroy();
  });

  async function close(): ReturnType<GatewaySession["close"]> {
    for (const gone of requests.open.keys()) gone.abort();
    for (const connection of connections) connection.destroy();
    await Promise.allSettled([listening, ...requests.open.values()]);
    server.close();
    upstream.close();
    await budgets.close();
    return { usage: spending.usage, costUsd: spending.costUsd };
  }

  return {
    token,
    failed: outcomes.failed,
    serve: (connection) => void server.emit("connection", connection),
    listen() {
      if (closing) return Promise.reject(new Error("The gateway's session is closed."));
      return (listening ??= once(server.listen(0, "127.0.0.1"), "listening").then(
        () => `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
      ));
    },
    failure: () => outcomes.failure(),
    answered: () => outcomes.answered,
    marks: () => outcomes.marks(),
    waits: () => ({ totalMs: outcomes.waits.totalMs, causes: outcomes.waits.causes }),
    timeUp: (graceMs) => outcomes.awaitSilentCalls(graceMs),
    close: () => (closing ??= close()),
  };
}

/** Admits or refuses each request of a session. */
class Requests {
  /** By what aborts each. */
  readonly open = new Map<AbortController, Promise<void>>();
  #heldBytes = 0;

  constructor(
    private readonly shared: SessionParts,
    private readonly token: string,
  ) {}

  begin(request: IncomingMessage, response: ServerResponse): void {
    const gone = new AbortController();
    response.once("close", () => {
      if (!response.writableFinished) void this.shared.outcomes.watching.then(() => gone.abort());
    });
    let held = 0;
    const hold = (bytes: number): boolean => {
      held += bytes;
      return (this.#heldBytes += bytes) <= MAX_HELD_BYTES;
    };
    const { api, grant } = this.shared;
    const handled = admit(request, { api, grant, token: this.token }, hold)
      .then((admitted) => new Exchange(this.shared, admitted, response, gone.signal).run())
      .catch((error: unknown) => {
        if (error instanceof Refusal) this.#refuse(error, response);
        else if (request.complete && !gone.signal.aborted) this.#crash(error, response);
      })
      .finally(() => {
        this.#heldBytes -= held;
        this.open.delete(gone);
      });
    this.open.set(gone, handled);
  }

  /** Such as a ledger that cannot be written. Nothing may be spent without it. */
  #crash(error: unknown, response: ServerResponse): void {
    const { kind, message } = toFailure(error);
    this.shared.outcomes.fail(infrastructureError(kind, redact(message, this.shared.account.value)));
    response.destroy();
  }

  #refuse({ status, message, model }: Refusal, response: ServerResponse): void {
    const { api, grant, outcomes } = this.shared;
    const words = `The benchgate gateway refused the request. ${message}`;
    sendError(response, status, JSON.stringify(api.errorBody(status, words)));
    if (status === 413) outcomes.outgrown(endingMark("context-full", grant.needs.model, words));
    const error = infrastructureError("request-refused", `The agent never reached its model. ${words}`);
    outcomes.refused(error, model);
  }
}
