import { infrastructureError, messageOf, type BenchgateError } from "@benchgate/task";
import { retry } from "@octokit/plugin-retry";
import { throttling } from "@octokit/plugin-throttling";
import { Octokit } from "@octokit/rest";
import Bottleneck from "bottleneck";
import { EnvHttpProxyAgent, fetch, type RequestInit } from "undici";

const ANSWER_TIMEOUT_MS = 30_000;
const LONGEST_RATE_WAIT_SEC = 300;

export interface GitHubOptions {
  apiUrl: string;
  token: string;
  /** `owner/name`. */
  repository: string;
  warn: (message: string) => void;
}

/** One repository's API. */
export interface GitHub {
  api: Octokit;
  repo: { owner: string; repo: string };
  warn: (message: string) => void;
}

/** For a request that must not be sent twice blindly: a failed answer does not say whether it took effect. */
export const NO_RETRIES = { request: { retries: 0 } };

export function connect({ apiUrl, token, repository, warn }: GitHubOptions): GitHub {
  const [owner = "", repo = ""] = repository.split("/");
  const dispatcher = new EnvHttpProxyAgent({
    headersTimeout: ANSWER_TIMEOUT_MS,
    bodyTimeout: ANSWER_TIMEOUT_MS,
  });
  const waitOut = (seconds: number, _request: unknown, _api: unknown, retries: number): boolean => {
    const waits = retries < 2 && seconds <= LONGEST_RATE_WAIT_SEC;
    warn(`GitHub's rate limit is spent for ${seconds} s. ${waits ? "Waiting." : "Not waiting."}`);
    return waits;
  };
  // The plugin would put a second between writes. Ours are few, and a cancelled job has only seconds left.
  const unspaced = new Bottleneck.Group({ maxConcurrent: 1 });
  const silent = (): void => undefined;
  const api = new (Octokit.plugin(retry, throttling))({
    auth: token,
    baseUrl: apiUrl.replace(/\/+$/, ""),
    userAgent: "benchgate",
    log: { debug: silent, info: silent, warn, error: silent },
    request: { fetch: (url: string, init: RequestInit) => fetch(url, { ...init, dispatcher }) },
    retry: { doNotRetry: [400, 401, 403, 404, 410, 422, 429, 451] },
    throttle: {
      onRateLimit: waitOut,
      onSecondaryRateLimit: waitOut,
      write: unspaced,
      notifications: unspaced,
    },
  });
  return { api, repo: { owner, repo }, warn };
}

/** The HTTP status of a failed request. One that got no answer has 500. */
export function statusOf(error: unknown): number {
  return error instanceof Error && "status" in error && typeof error.status === "number" ? error.status : 0;
}

export function isForbidden(error: unknown): boolean {
  return statusOf(error) === 403 && !/rate limit/i.test(messageOf(error));
}

/** `doing` completes "Could not …", and `permission` is the line of the workflow that allows it. */
export function apiError(error: unknown, doing: string, permission: string): BenchgateError {
  const said = `GitHub said: ${messageOf(error).slice(0, 300)}`;
  if (isForbidden(error)) {
    const message = `The token may not ${doing}. Give the job the permission "${permission}". ${said}`;
    return infrastructureError("github-forbidden", message, error);
  }
  const fix = statusOf(error) === 401 ? "Check the input github-token." : "Run the workflow again.";
  return infrastructureError("github-failed", `Could not ${doing}. ${fix} ${said}`, error);
}
