import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";
import { untilAborted } from "@benchgate/task";
import type Docker from "dockerode";
import type { z } from "zod";
import type { Endpoint } from "./endpoints.js";
import { explain, unreachable, Refusal } from "./errors.js";

export interface Timeouts {
  /** How often a waiting call pings the engine. */
  pingMs: number;
  /** How long the engine has to answer a ping. */
  silenceMs: number;
  /** How long a call may make no progress, while the engine answers the pings. */
  stallMs: number;
}

export const TIMEOUTS: Timeouts = { pingMs: 2000, silenceMs: 30_000, stallMs: 300_000 };

/** What the work of one `Engine.call` gets. */
export interface Call {
  /** For dockerode. It aborts when the call fails, which closes the connection. */
  abortSignal: AbortSignal;
  /** Passes a stream on, and counts each chunk as progress. */
  tracked: <T>(stream: AsyncIterable<T>) => AsyncGenerator<T>;
  /** For where dockerode's own method drops the headers, or cannot be aborted. */
  get: (path: string, more?: Pick<DialOptions, "options" | "statusCodes">) => Promise<IncomingMessage>;
  getJson: <T>(path: string, schema: z.ZodType<T>) => Promise<T>;
}

type DialOptions = Parameters<Docker["modem"]["dial"]>[0];

const TRIES = 5;

/** An engine that has answered. Every request goes through `call`, so none can wait for ever. */
export class Engine {
  private pendingPing: Promise<unknown> | undefined;

  constructor(
    readonly docker: Docker,
    readonly endpoint: Endpoint,
    /** Podman's version, or null for Docker. */
    readonly podman: string | null,
    readonly timeouts: Timeouts,
  ) {}

  /** `task` completes "asking it to". Rejects with the signal's reason, a `Refusal`, or `engine-unreachable`. */
  async call<T>(
    task: string,
    work: (call: Call) => Promise<T>,
    { signal, stallMs = this.timeouts.stallMs }: { signal?: AbortSignal; stallMs?: number } = {},
  ): Promise<T> {
    const { address } = this.endpoint;
    const stop = new AbortController();
    let moved = performance.now();
    async function* tracked<Chunk>(stream: AsyncIterable<Chunk>): AsyncGenerator<Chunk> {
      for await (const chunk of stream) {
        moved = performance.now();
        yield chunk;
      }
    }
    const abortSignal = stop.signal;
    const get: Call["get"] = (path, more) => dial(this.docker, { path, abortSignal, ...more });
    const getJson: Call["getJson"] = async (path, schema) => schema.parse(await json(await get(path)));
    const watchdog = setInterval(() => {
      const idleMs = performance.now() - moved;
      if (idleMs > stallMs) stop.abort(unreachable(address, task, `no progress for ${stallMs / 1000} s`));
      else if (idleMs >= this.timeouts.pingMs) {
        this.checkAlive(task).catch((error: unknown) => stop.abort(error));
      }
    }, this.timeouts.pingMs);

    try {
      const call = { abortSignal, tracked, get, getJson };
      return await untilAborted(signal, () => untilAborted(abortSignal, () => work(call)));
    } catch (error) {
      stop.abort();
      signal?.throwIfAborted();
      throw explain(error, address, task);
    } finally {
      clearInterval(watchdog);
    }
  }

  /** Repeats a refused call. Podman fails a listing when another client removes something in the middle of it. */
  async callWithRetries<T>(task: string, work: (call: Call) => Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt += 1) {
      try {
        return await this.call(task, work);
      } catch (error) {
        if (!(error instanceof Refusal) || attempt === TRIES) throw error;
      }
    }
  }

  /** Calls that wait at the same time share one ping. */
  async checkAlive(task = "answer"): Promise<void> {
    this.pendingPing ??= ping(this.docker, this.timeouts.silenceMs).finally(
      () => (this.pendingPing = undefined),
    );
    await this.pendingPing.catch((error: unknown) => {
      throw unreachable(this.endpoint.address, task, error);
    });
  }

  /** Waits for the outcome of a ping that is still unanswered, if there is one. */
  async checkPendingPing(task: string): Promise<void> {
    if (this.pendingPing) await this.checkAlive(task);
  }
}

/** Sends a request, by default a GET, and gives the reply as a stream. */
export function dial<Reply = IncomingMessage>(docker: Docker, request: DialOptions): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const defaults = { method: "GET", statusCodes: { 200: true }, isStream: true };
    docker.modem.dial({ ...defaults, ...request }, (error, reply) =>
      error ? reject(error) : resolve(reply as Reply),
    );
  });
}

/** The headers say which engine it is. Podman is slow to answer `/version` or `/info`. */
export async function ping(docker: Docker, limitMs: number): Promise<IncomingHttpHeaders> {
  const signal = AbortSignal.timeout(limitMs);
  try {
    const reply = await dial(docker, { path: "/_ping", abortSignal: signal });
    await reply.toArray();
    if (!reply.headers["api-version"]) throw new Error("it does not speak Docker's API");
    return reply.headers;
  } catch (error) {
    throw signal.aborted ? new Error(`no answer in ${limitMs / 1000} s`) : error;
  }
}
