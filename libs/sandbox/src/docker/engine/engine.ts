import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import type Docker from "dockerode";
import { untilAborted } from "../../shared/index.js";
import type { Endpoint } from "./endpoints.js";
import { explain, unreachable } from "./errors.js";

export interface Patience {
  /** How often a waiting call checks on the engine. */
  pulseMs: number;
  /** How long the engine has to answer such a check. */
  silenceMs: number;
  /** How long a call may make no progress, while the engine answers the checks. */
  stallMs: number;
}

export const PATIENCE: Patience = { pulseMs: 2000, silenceMs: 30_000, stallMs: 300_000 };

export interface Watch {
  /** For dockerode. It aborts when the call fails, which closes the connection. */
  abortSignal: AbortSignal;
  /** Passes a stream on, and counts each chunk as progress. */
  moving: <T>(stream: AsyncIterable<T>) => AsyncGenerator<T>;
}

/** An engine that has answered. Every request goes through `call`, so none can wait for ever. */
export class Engine {
  private pulse: Promise<unknown> | undefined;

  constructor(
    readonly docker: Docker,
    readonly endpoint: Endpoint,
    /** Podman's version, or null for Docker. */
    readonly podman: string | null,
    readonly patience: Patience,
  ) {}

  /** `task` completes "asking it to". Rejects with the signal's reason, a `Refusal`, or `engine-unreachable`. */
  async call<T>(
    task: string,
    work: (watch: Watch) => Promise<T>,
    { signal, stallMs = this.patience.stallMs }: { signal?: AbortSignal; stallMs?: number } = {},
  ): Promise<T> {
    const { address } = this.endpoint;
    const stop = new AbortController();
    let moved = performance.now();
    async function* moving<Chunk>(stream: AsyncIterable<Chunk>): AsyncGenerator<Chunk> {
      for await (const chunk of stream) {
        moved = performance.now();
        yield chunk;
      }
    }
    const watchdog = setInterval(() => {
      const still = performance.now() - moved;
      if (still > stallMs) stop.abort(unreachable(address, task, `no progress for ${stallMs / 1000} s`));
      else if (still >= this.patience.pulseMs) {
        this.checkPulse(task).catch((error: unknown) => stop.abort(error));
      }
    }, this.patience.pulseMs);

    try {
      const run = (): Promise<T> =>
        untilAborted(stop.signal, () => work({ abortSignal: stop.signal, moving }));
      return await untilAborted(signal, run);
    } catch (error) {
      stop.abort();
      signal?.throwIfAborted();
      throw explain(error, address, task);
    } finally {
      clearInterval(watchdog);
    }
  }

  /** Calls that wait at the same time share one ping. */
  async checkPulse(task = "answer"): Promise<void> {
    this.pulse ??= ping(this.docker, this.patience.silenceMs).finally(() => (this.pulse = undefined));
    await this.pulse.catch((error: unknown) => {
      throw unreachable(this.endpoint.address, task, error);
    });
  }

  /** Waits for the outcome of a ping that is still unanswered, if there is one. */
  async checkOverdue(task: string): Promise<void> {
    if (this.pulse) await this.checkPulse(task);
  }
}

/** A GET whose headers matter, which dockerode's own methods drop. */
export function get(
  docker: Docker,
  request: { path: string; options?: object; statusCodes: Record<number, true>; abortSignal: AbortSignal },
): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    docker.modem.dial({ ...request, method: "GET", isStream: true }, (error, reply) =>
      error ? reject(error) : resolve(reply as IncomingMessage),
    );
  });
}

/** The headers say which engine it is. Podman is slow to answer `/version` or `/info`. */
export async function ping(docker: Docker, limitMs: number): Promise<IncomingHttpHeaders> {
  const signal = AbortSignal.timeout(limitMs);
  try {
    const reply = await get(docker, { path: "/_ping", statusCodes: { 200: true }, abortSignal: signal });
    await reply.toArray();
    if (!reply.headers["api-version"]) throw new Error("it does not speak Docker's API");
    return reply.headers;
  } catch (error) {
    throw signal.aborted ? new Error(`no answer in ${limitMs / 1000} s`) : error;
  }
}
