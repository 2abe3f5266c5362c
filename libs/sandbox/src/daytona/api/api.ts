import { setTimeout as sleep } from "node:timers/promises";
import type { Services } from "@benchgate/registry";
import {
  codeOf,
  infrastructureError,
  isBenchgateError,
  messageOf,
  untilAborted,
  usageError,
} from "@benchgate/task";
import type * as Sdk from "@daytona/sdk";
import { unless } from "../../shared/index.js";
import { explain, failureKindOf, retryAfterMs, statusOf } from "./errors.js";

export const TIMEOUTS = {
  /** How long one request may take. */
  requestMs: 60_000,
  /** The first pause before a failed call is tried again. It doubles. */
  backoffMs: 500,
  /** How long the pauses of one call may add up to: after failures, and for a limit or a running sandbox. */
  failureMs: 20_000,
  limitMs: 300_000,
  /** How long a sandbox may take to start or a snapshot to be made. Either may move a whole image. */
  changeMs: 3_600_000,
  /** How often a sandbox in use is reported as active. */
  heartbeatMs: 60_000,
};
export type Timeouts = typeof TIMEOUTS;

const HOSTED = "https://app.daytona.io/api";
const LONGEST_BACKOFF_MS = 15_000;

export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await untilAborted(signal, () => sleep(ms, undefined, { signal }));
}

export function unlessMissing<T>(call: Promise<T>): Promise<T | null> {
  return unless(call, (error) => statusOf(error) === 404);
}

/** The SDK, with what it lacks: retries beyond broken connections, aborts, and errors that explain themselves. */
export class Api {
  private constructor(
    readonly sdk: typeof Sdk,
    readonly client: Sdk.Daytona,
    private readonly address: string,
    readonly timeouts: Timeouts,
  ) {}

  static async open({ env }: Services, timeouts: Timeouts): Promise<Api> {
    const sdk = await loadSdk();
    const apiKey = env.DAYTONA_API_KEY?.trim();
    if (!apiKey) {
      const message = "The daytona provider has no key. Set DAYTONA_API_KEY where the trials run.";
      throw infrastructureError("daytona-key-missing", message);
    }
    const apiUrl = env.DAYTONA_API_URL || HOSTED;
    if (!/^https?:\/\//.test(apiUrl) || !URL.canParse(apiUrl)) {
      throw usageError("bad-config", `DAYTONA_API_URL is "${apiUrl}". Set it to a URL such as ${HOSTED}.`);
    }
    const client = new sdk.Daytona({
      apiKey,
      apiUrl,
      target: env.DAYTONA_TARGET,
      requestTimeoutMs: timeouts.requestMs,
      // Otherwise the SDK holds a socket for the events of the whole organization.
      // eslint-disable-next-line @typescript-eslint/no-deprecated
      useDeprecatedPolling: true,
    });
    return new Api(sdk, client, apiUrl, timeouts);
  }

  /** `work` must be safe to repeat. */
  async call<T>(
    task: string,
    work: () => Promise<T>,
    signal?: AbortSignal,
    failureMs = this.timeouts.failureMs,
  ): Promise<T> {
    const { backoffMs, limitMs } = this.timeouts;
    const spent = { failure: 0, limit: 0 };
    for (let attempt = 0; ; attempt += 1) {
      const began = Date.now();
      try {
        return await untilAborted(signal, work);
      } catch (error) {
        signal?.throwIfAborted();
        if (isBenchgateError(error)) throw error;
        const kind = failureKindOf(error);
        const limited = kind === "rate" || kind === "quota-in-use";
        const backoff = Math.min(LONGEST_BACKOFF_MS, backoffMs * 2 ** attempt) * (0.75 + Math.random() / 2);
        const wait = Math.max(backoff, retryAfterMs(error));
        // The first try's time is not counted, so that a request that timed out is always repeated once.
        spent[limited ? "limit" : "failure"] += wait + (attempt === 0 ? 0 : Date.now() - began);
        const mayRetry = limited || kind === "unreachable" || kind === "transient";
        if (!mayRetry || spent.failure > failureMs || spent.limit > limitMs) {
          throw explain(error, task, this.address);
        }
        await pause(wait, signal);
      }
    }
  }

  /** Asks until `look` gives something, less and less often. */
  async until<T>(task: string, look: () => Promise<T | undefined>, signal?: AbortSignal): Promise<T> {
    const { backoffMs, changeMs } = this.timeouts;
    const deadline = Date.now() + changeMs;
    for (let round = 1; Date.now() < deadline; round += 1) {
      const found = await this.call(task, look, signal);
      if (found !== undefined) return found;
      await pause(backoffMs * Math.min(round, 10), signal);
    }
    const message = `Cannot ${task}: Daytona was not done after ${changeMs / 1000} s. Run again.`;
    throw infrastructureError("daytona-timeout", message);
  }
}

async function loadSdk(): Promise<typeof Sdk> {
  try {
    return await import("@daytona/sdk");
  } catch (error) {
    if (codeOf(error) !== "ERR_MODULE_NOT_FOUND" || !messageOf(error).includes("'@daytona/sdk'")) throw error;
    const fix = "Install it beside benchgate: npm install @daytona/sdk@0.227";
    throw usageError("package-missing", `The daytona provider needs Daytona's SDK. ${fix}`, error);
  }
}
