import http, { type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import https from "node:https";
import { pipeline, type Readable } from "node:stream";
import { createUnzip } from "node:zlib";
import { asString, tryParseJson } from "@benchgate/kit";
import type { Admitted } from "./admit.js";
import type { Api } from "./apis/api.js";
import type { Account } from "./credentials.js";
import { redact } from "./redact.js";

const REPLY_HEADERS =
  /^(content-type|cache-control|(x-)?request-id|retry-after(-ms)?|(anthropic|x)-ratelimit-.*|openai-(model|version|processing-ms)|x-codex-.*|x-reasoning-included)$/;
const MAX_ERROR_BYTES = 64 * 1024;

export interface Reply {
  status: number;
  /** Those that the client may see. */
  headers: IncomingHttpHeaders;
  body: Readable;
}

/** One trial's connections to its provider. */
export class Upstream {
  /** Whether any request got a status. */
  hasAnswered = false;
  readonly #transport: typeof http | typeof https;
  readonly #agent: http.Agent;

  constructor(
    private readonly api: Api,
    private readonly account: Account,
  ) {
    this.#transport = account.origin.startsWith("https:") ? https : http;
    this.#agent = new this.#transport.Agent({ keepAlive: true });
  }

  /** `onSent` is called once the provider has the whole request, and so may bill it. */
  send({ path, query, headers, payload }: Admitted, signal: AbortSignal, onSent: () => void): Promise<Reply> {
    const url = this.account.urlOf(path);
    for (const [name, value] of query) url.searchParams.set(name, value);
    const all = Object.entries({
      ...headers,
      ...this.api.authorize(this.account, headers),
      "content-type": "application/json",
      "content-length": String(payload.length),
      "accept-encoding": "identity",
    }).filter(([, value]) => value);
    return new Promise((resolve, reject) => {
      const options = { method: "POST", headers: Object.fromEntries(all), agent: this.#agent, signal };
      const request = this.#transport.request(url, options, (response) => resolve(this.#replyOf(response)));
      request.on("error", reject).on("finish", onSent).end(payload);
    });
  }

  /** The start of an error's body, with no key in it. */
  async readError({ body }: Reply): Promise<string> {
    let data = Buffer.alloc(0);
    try {
      for await (const chunk of body as AsyncIterable<Buffer>) {
        data = Buffer.concat([data, chunk]);
        if (data.length > MAX_ERROR_BYTES) throw new RangeError("Too large");
      }
    } catch {
      // The status says enough. The cut may have split a key, so its length is left off.
      data = data.subarray(0, Math.max(0, data.length - this.account.value.length));
    }
    const json = tryParseJson(data.toString());
    return redact(json === undefined ? data.toString() : JSON.stringify(json), this.account.value);
  }

  close(): void {
    this.#agent.destroy();
  }

  #replyOf(response: IncomingMessage): Reply {
    this.hasAnswered = true;
    const headers = Object.entries(response.headers)
      .filter(([name]) => REPLY_HEADERS.test(name))
      .map(([name, value]) => [name, redact(asString(value), this.account.value)]);
    const packed = /^(gzip|deflate)$/.test(response.headers["content-encoding"] ?? "");
    return {
      status: response.statusCode ?? 502,
      headers: Object.fromEntries(headers) as IncomingHttpHeaders,
      body: packed ? pipeline(response, createUnzip(), () => undefined) : response,
    };
  }
}
