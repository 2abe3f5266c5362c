import { createWriteStream } from "node:fs";
import { rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Services } from "@benchgate/registry";
import { codeOf, infrastructureError, isBenchgateError, messageOf, digestFile } from "@benchgate/task";
import { type Dispatcher, EnvHttpProxyAgent, Headers, type Response, fetch } from "undici";
import { sizeOf } from "./cache.js";
import { type Integrity, parseIntegrity } from "./integrity.js";

/** A file to fetch. */
export interface Download {
  url: string;
  /** The file's name in the cache. */
  name: string;
  /** As `sha512-BASE64` or `sha256:HEX`. Without it, the URL alone names the content for ever. */
  integrity?: string | null;
  /** `Authorization` does not follow a redirect to another origin. */
  headers?: Readonly<Record<string, string>>;
  signal?: AbortSignal;
}

export interface RetryLimits {
  attempts: number;
  /** Doubles with each attempt. */
  firstPauseMs: number;
  /** How long the server may send nothing. */
  stallMs: number;
}

const LONGEST_PAUSE_MS = 60_000;

/** Fetches one URL into a file, and goes on from what that file already holds where that is safe. */
export class Transfer {
  private readonly url: URL;
  private readonly headers: Headers;
  private readonly integrity: Integrity | null;
  private etag: string | null = null;
  private retryAfterMs = 0;

  constructor(
    private readonly request: Download,
    private readonly file: string,
    private readonly limits: RetryLimits,
  ) {
    if (!/^https?:\/\//i.test(request.url) || !URL.canParse(request.url)) {
      const message = `Cannot download ${request.name}: its URL is not valid. Give one that starts with https://.`;
      throw infrastructureError("download-failed", message);
    }
    this.integrity = request.integrity ? parseIntegrity(request.integrity) : null;
    this.headers = new Headers({ ...request.headers, "accept-encoding": "identity" });
    this.url = new URL(request.url);
    if (this.url.username || this.url.password) {
      const login = decodeURIComponent(`${this.url.username}:${this.url.password}`);
      this.headers.set("authorization", `Basic ${Buffer.from(login).toString("base64")}`);
      this.url.username = this.url.password = "";
    }
  }

  async run(env: Services["env"]): Promise<void> {
    const httpProxy = env.http_proxy ?? env.HTTP_PROXY ?? "";
    const dispatcher = new EnvHttpProxyAgent({
      httpProxy,
      httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? httpProxy,
      noProxy: `${env.no_proxy ?? env.NO_PROXY ?? ""},localhost,127.0.0.1`,
      headersTimeout: this.limits.stallMs,
      bodyTimeout: this.limits.stallMs,
    });
    try {
      await this.retry(dispatcher);
    } catch (error) {
      this.request.signal?.throwIfAborted();
      throw error;
    } finally {
      await dispatcher.destroy();
    }
  }

  private async retry(dispatcher: Dispatcher): Promise<void> {
    const { attempts, firstPauseMs } = this.limits;
    for (let attempt = 1; ; attempt++) {
      try {
        await this.attempt(dispatcher);
        return;
      } catch (error) {
        if (isBenchgateError(error) || codeOf(error) === "ENOSPC") throw error;
        if (attempt === attempts) {
          const why = `${causeOf(error)}, after ${attempts} attempts`;
          throw this.failure("download-failed", why, "Check the network and HTTPS_PROXY, then run again.");
        }
      }
      const pause = Math.max(firstPauseMs * 2 ** (attempt - 1), this.retryAfterMs);
      await sleep(Math.min(pause, LONGEST_PAUSE_MS), undefined, { signal: this.request.signal });
    }
  }

  private async attempt(dispatcher: Dispatcher): Promise<void> {
    const { signal } = this.request;
    // Without a hash or an ETag, nothing would show that two parts are of the same content.
    const offset = this.integrity || this.etag ? ((await sizeOf(this.file)) ?? 0) : 0;
    const headers = new Headers(this.headers);
    if (offset > 0) headers.set("range", `bytes=${offset}-`);
    if (offset > 0 && this.etag) headers.set("if-range", this.etag);

    const response = await fetch(this.url, { headers, dispatcher, signal });
    const resumed =
      response.status === 206 &&
      response.headers.get("content-range")?.startsWith(`bytes ${offset}-`) === true;
    if (!response.body || (response.status !== 200 && !resumed)) return this.reject(response);
    const etag = response.headers.get("etag");
    this.etag = etag?.startsWith('"') ? etag : null;
    await pipeline(response.body, createWriteStream(this.file, { flags: resumed ? "a" : "w" }));
    await this.verify(resumed);
  }

  private async reject({ status, headers, body }: Response): Promise<never> {
    await body?.cancel();
    const why = `the server answered ${status}`;
    this.retryAfterMs = Number(headers.get("retry-after")) * 1000 || 0;
    if (status === 206 || status === 416) await rm(this.file, { force: true });
    if ([206, 408, 416, 429].includes(status) || status >= 500) throw new Error(why);
    const fix = status === 401 || status === 403 ? "Check your access to it." : "Check its name and version.";
    throw this.failure("download-failed", why, fix);
  }

  private async verify(resumed: boolean): Promise<void> {
    if (!this.integrity) return;
    const found = await digestFile(this.file, this.integrity);
    if (found === this.integrity.digest) return;
    await rm(this.file);
    const why = `its ${this.integrity.algorithm} is ${found}, not the pinned ${this.integrity.digest}`;
    if (resumed) throw new Error(why);
    throw this.failure("download-corrupt", why, "Check the pin, and any mirror or proxy on the way.");
  }

  /** The query is left out, as it may hold a token. */
  private failure(kind: string, why: string, fix: string): Error {
    return infrastructureError(
      kind,
      `Cannot download ${this.url.origin}${this.url.pathname}: ${why}. ${fix}`,
    );
  }
}

function causeOf(error: unknown): string {
  if (error instanceof Error && error.cause instanceof Error) return causeOf(error.cause);
  return messageOf(error) || (codeOf(error) ?? "the connection failed");
}
