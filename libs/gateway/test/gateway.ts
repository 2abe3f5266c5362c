import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { createLocks } from "@benchgate/git-runner";
import type { Grant, ModelApi } from "@benchgate/registry";
import type { ScriptedReply } from "../../testing/src/model/script.js";
import { onTestFinished } from "vitest";
import { tempFolder } from "#test/files";
import { startScriptedModel } from "../../testing/src/model/server.js";
import { RETRY_LIMITS } from "../src/attempts.js";
import { openSession } from "../src/session.js";

export const KEY = "made-up/key-0123456789abcdef";

export const NEEDS = {
  anthropic: {
    api: "anthropic",
    model: "claude-opus-4-6",
    backgroundModels: ["claude-haiku-4-5-20251001"],
    credentials: ["CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY"],
  },
  gemini: {
    api: "gemini",
    model: "gemini-3-flash-preview",
    backgroundModels: [],
    credentials: ["GEMINI_API_KEY"],
  },
  openai: { api: "openai", model: "gpt-5.4", backgroundModels: [], credentials: ["OPENAI_API_KEY"] },
} as const;

const messages = [{ role: "user", content: "Hello" }];

/** The smallest call of each protocol. */
export const CALLS = {
  anthropic: (stream: boolean) => ({
    path: "/v1/messages",
    body: { model: NEEDS.anthropic.model, max_tokens: 1000, messages, stream },
  }),
  gemini: (stream: boolean) => ({
    path: `/v1beta/models/${NEEDS.gemini.model}:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
    body: { contents: [{ role: "user", parts: [{ text: "Hello" }] }] },
  }),
  chat: (stream: boolean) => ({
    path: "/v1/chat/completions",
    body: { model: NEEDS.openai.model, messages, stream },
  }),
  responses: (stream: boolean) => ({
    path: "/v1/responses",
    body: { model: NEEDS.openai.model, input: "Hello", stream },
  }),
};
export type Protocol = keyof typeof CALLS;
export const PROTOCOLS = Object.keys(CALLS) as Protocol[];

const apiOf = (protocol: Protocol): ModelApi =>
  protocol === "chat" || protocol === "responses" ? "openai" : protocol;

export function grantOf(protocol: Protocol, changes: Partial<Grant> = {}): Grant {
  const unlimited = { usd: null, tokens: null };
  return {
    needs: NEEDS[apiOf(protocol)],
    trialId: "trial",
    ledger: join(tempFolder(), "spending.jsonl"),
    budgets: { trial: unlimited, run: unlimited },
    prices: {},
    webTools: true,
    ...changes,
  };
}

type Options = Partial<Grant> & { limits?: Partial<typeof RETRY_LIMITS> };

/** A session that is closed when the test ends, and a client of it that does not retry. */
export async function open(
  protocol: Protocol,
  env: Record<string, string>,
  { limits, ...changes }: Options = {},
) {
  const grant = grantOf(protocol, changes);
  const services = { home: tempFolder(), env, locks: createLocks() };
  const session = await openSession(services, grant, {
    ...RETRY_LIMITS,
    firstPauseMs: 1,
    attempts: 6,
    ...limits,
  });
  onTestFinished(async () => void (await session.close()));
  const url = await session.listen();
  const post = (path: string, body: string | Uint8Array, init: RequestInit = {}) =>
    fetch(url + path, {
      method: "POST",
      body,
      ...init,
      headers: { "x-api-key": session.token, ...init.headers },
    });
  const start = (more = {}, init: RequestInit = {}, stream = true) => {
    const { path, body } = CALLS[protocol](stream);
    return post(path, JSON.stringify({ ...body, ...more }), init);
  };
  /** `body` is null if the connection broke. */
  const ask = async (more = {}, init: RequestInit = {}, stream = true) => {
    const response = await start(more, init, stream);
    return {
      status: response.status,
      headers: response.headers,
      body: await response.text().catch(() => null),
    };
  };
  return { session, grant, url, post, start, ask };
}

/** Gives the replies in turn, and the last one from then on. */
export async function scripted(...replies: (ScriptedReply | Promise<ScriptedReply>)[]) {
  let next = 0;
  const model = await startScriptedModel({
    key: KEY,
    script: () => replies[Math.min(next++, replies.length - 1)]!,
  });
  onTestFinished(() => model.close());
  return model;
}

/** A provider for what the scripted model cannot do: exact bytes, headers and pauses. */
export async function provider(answer: (response: ServerResponse, turn: number) => unknown) {
  const requests: (Pick<IncomingMessage, "url" | "headers"> & { body: string; at: number })[] = [];
  const server = createServer(async (request, response) => {
    requests.push({
      url: request.url,
      headers: request.headers,
      body: await text(request),
      at: performance.now(),
    });
    answer(response, requests.length - 1);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const env = {
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: KEY,
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: KEY,
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_KEY: KEY,
  };
  return { url, env, requests };
}

export const sse = (...events: object[]) =>
  events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
export const streaming = (response: ServerResponse) =>
  response.writeHead(200, { "content-type": "text/event-stream" });

/** The events of an Anthropic stream. */
export const START = { type: "message_start", message: { usage: { input_tokens: 100, output_tokens: 1 } } };
export const delta = (text: string) => ({ type: "content_block_delta", delta: { type: "text_delta", text } });
export const END = [{ type: "message_delta", usage: { output_tokens: 10 } }, { type: "message_stop" }];
export const answerWell = (response: ServerResponse) =>
  streaming(response).end(sse(START, delta("Hi"), ...END));

export function deferred<Value = void>() {
  let resolve!: (value: Value) => void;
  return { promise: new Promise<Value>((done) => (resolve = done)), resolve };
}
