import { once } from "node:events";
import { readdirSync } from "node:fs";
import { request } from "node:http";
import { dirname } from "node:path";
import { Duplex, PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import fc from "fast-check";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import {
  answerWell,
  CALLS,
  deferred,
  delta,
  END,
  KEY,
  NEEDS,
  open,
  PROTOCOLS,
  provider,
  scripted,
  sse,
  START,
  streaming,
} from "../test/gateway.js";
import { anthropic } from "./apis/anthropic.js";
import { Meter } from "./meter.js";
import { StreamRedactor } from "./redact.js";

const ANSWER = "A reply of several pieces, with ünïcödé and 🙂 in it, to be streamed.";
const messages = [{ role: "user" as const, content: "Hello" }];

async function joined(stream, pick) {
  let all = "";
  for await (const event of stream) all += pick(event) ?? "";
  return all;
}

/** The official SDKs, each giving the text of a reply. */
const SDKS = {
  async anthropic(baseURL, apiKey, stream) {
    const client = new Anthropic({ baseURL, apiKey }).messages;
    const params = { model: NEEDS.anthropic.model, max_tokens: 1000, messages };
    return (await (stream ? client.stream(params).finalMessage() : client.create(params))).content.at(-1)
      .text;
  },
  async gemini(baseUrl, apiKey, stream) {
    const { models } = new GoogleGenAI({ apiKey, httpOptions: { baseUrl } });
    const params = { model: NEEDS.gemini.model, contents: "Hello" };
    if (!stream) return (await models.generateContent(params)).text;
    return joined(await models.generateContentStream(params), (chunk) => chunk.text);
  },
  async chat(url, apiKey, stream) {
    const reply = await new OpenAI({ baseURL: `${url}/v1`, apiKey }).chat.completions.create({
      model: NEEDS.openai.model,
      messages,
      stream,
    });
    return stream
      ? joined(reply, (chunk) => chunk.choices[0]?.delta.content)
      : reply.choices[0].message.content;
  },
  async responses(url, apiKey, stream) {
    const { responses } = new OpenAI({ baseURL: `${url}/v1`, apiKey });
    const params = { model: NEEDS.openai.model, input: "Hello" };
    if (!stream) return (await responses.create(params)).output_text;
    return joined(await responses.create({ ...params, stream }), (event) =>
      event.type === "response.output_text.delta" ? event.delta : "",
    );
  },
};

describe.each(PROTOCOLS)("the official SDK for %s", (protocol) => {
  const cacheWriteTokens = protocol === "anthropic" ? 100 : 0;
  const usage = { inputTokens: 1000, cacheReadTokens: 600, cacheWriteTokens, outputTokens: 50 };
  const gpt = 400 * 2.5 + 600 * 0.25 + 50 * 15;
  const micros = {
    anthropic: 300 * 5 + 600 * 0.5 + 100 * 6.25 + 50 * 25,
    gemini: 400 * 0.5 + 600 * 0.05 + 50 * 3,
    chat: gpt,
    responses: gpt,
  };

  test.each([true, false])("gets its reply, which is metered (stream: %s)", async (stream) => {
    const { env } = await scripted({
      text: ANSWER,
      thinking: "Hmm",
      usage: { ...usage, thinkingTokens: 20 },
    });
    const { url, session } = await open(protocol, env);
    expect(await SDKS[protocol](url, session.token, stream)).toBe(ANSWER);
    expect(session.failure()).toBeNull();
    expect(await session.close()).toEqual({
      usage: { requests: 1, ...usage },
      costUsd: expect.closeTo(micros[protocol] / 1e6, 9),
    });
  });

  test("reads a refusal as an error that says why", async () => {
    const { env } = await scripted({ text: ANSWER });
    const { url, session } = await open(protocol, env, {
      needs: { ...(NEEDS[protocol] ?? NEEDS.openai), model: "another" },
    });
    await expect(SDKS[protocol](url, session.token, true)).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining("may call another"),
    });
  });

  test("does not multiply the gateway's retries by its own", async () => {
    const { env, requests } = await scripted({ status: 429 });
    const { url, session } = await open(protocol, env);
    await expect(SDKS[protocol](url, session.token, true)).rejects.toMatchObject({ status: 429 });
    expect(requests).toHaveLength(6);
  });
});

test.each([
  ["anthropic", "/v1/messages/count_tokens?beta=true"],
  ["gemini", `/v1beta/models/${NEEDS.gemini.model}:countTokens`],
] as const)("%s counts tokens for nothing, even with no budget", async (protocol, path) => {
  const none = { usd: 0, tokens: 0 };
  const { post, session } = await open(protocol, (await scripted({})).env, {
    budgets: { trial: none, run: none },
  });
  const reply = await post(path, JSON.stringify(CALLS[protocol](false).body));
  expect(Object.values(await reply.json())[0]).toBeGreaterThan(0);
  expect(session.failure()).toBeNull();
  expect(await session.close()).toMatchObject({ usage: { requests: 0 }, costUsd: 0 });
});

test("it speaks HTTP on any duplex stream", async () => {
  const { session } = await open("anthropic", (await provider(answerWell)).env);
  const [up, down] = [new PassThrough(), new PassThrough()];
  session.serve(Duplex.from({ readable: up, writable: down }));
  const createConnection = () => Duplex.from({ readable: down, writable: up }).on("error", () => {});
  const asked = request({
    path: "/v1/messages",
    method: "POST",
    headers: { "x-api-key": session.token },
    createConnection,
  });
  const [response] = await once(asked.end(JSON.stringify(CALLS.anthropic(true).body)), "response");
  expect(await text(response)).toBe(sse(START, delta("Hi"), ...END));
});

test("an event reaches the client before the next is sent, and closing ends both sides and the token", async () => {
  const dropped = deferred();
  const { env } = await provider((response) =>
    streaming(response).on("close", dropped.resolve).write(sse(START)),
  );
  const { start, session, grant } = await open("anthropic", env);
  const reader = (await start()).body.getReader();
  expect(Buffer.from((await reader.read()).value).toString()).toBe(sse(START));

  await session.close();
  await dropped.promise;
  await expect(reader.read()).rejects.toThrow();
  const late = new PassThrough();
  session.serve(late);
  expect(late.destroyed).toBe(true);
  expect(readdirSync(dirname(grant.ledger))).toEqual(["spending.jsonl"]);
});

test("a client that does not read holds the provider back, and is not taken for its silence", async () => {
  const event = sse(delta("x".repeat(2 ** 16)));
  const events = 1024;
  let sent = 0;
  const { env } = await provider(async (response) => {
    streaming(response).write(sse(START));
    for (; sent < events; sent++) if (!response.write(event)) await once(response, "drain");
    response.end(sse(...END));
  });
  const { start, session } = await open("anthropic", env, { limits: { streamSilenceMs: 2000 } });
  const response = await start();
  await sleep(2500);
  expect(sent).toBeLessThan(events / 2);
  expect((await response.arrayBuffer()).byteLength).toBe(sse(START, ...END).length + events * event.length);
  expect(session.failure()).toBeNull();
});

test("a reply that comes compressed unasked is still metered", async () => {
  const { env } = await provider((response) =>
    streaming(response.setHeader("content-encoding", "gzip")).end(gzipSync(sse(START, delta("Hi"), ...END))),
  );
  const { ask, session } = await open("anthropic", env);
  expect((await ask()).body).toContain("Hi");
  expect((await session.close()).usage).toMatchObject({ inputTokens: 100, outputTokens: 10 });
});

test.each([
  [401, JSON.stringify({ error: { message: `Bad key ${KEY}` } })],
  [401, '{"error":{"message":"Incorrect API key provided: made-up*********456789abcdef."}}'],
  [
    400,
    JSON.stringify({ error: { message: KEY } })
      .replace("/", "\\/")
      .replace("9a", "9\\u0061"),
  ],
  [502, `<html>x-api-key: ${encodeURIComponent(KEY)}</html>`],
  [200, sse({ type: "error", error: { message: `Bad key ${KEY}` } })],
])("a key that the provider echoes reaches neither the client nor a message: %#", async (status, body) => {
  const { env } = await provider((response) =>
    response.writeHead(status, { "request-id": KEY, "content-type": "text/event-stream" }).end(body),
  );
  const { ask, session } = await open("anthropic", env);
  const reply = await ask();
  for (const seen of [reply.body, reply.headers.get("request-id"), session.failure().message]) {
    expect(seen).toContain("[redacted]");
    expect(seen).not.toContain("bcdef");
  }
});

test("however a stream is split, it is read the same and its key is masked", () => {
  const events = [START, delta(`🙂 made-${KEY}${KEY}`), delta("two"), delta("three"), ...END];
  const named = events.map((event) => `event: ${event.type}\n${sse(event)}`);
  const whole = Buffer.from(named.join("").replaceAll("\n", "\r\n"));
  const cuts = fc.uniqueArray(fc.integer({ min: 1, max: whole.length - 1 }), { maxLength: 60 });
  const property = fc.property(cuts, (places) => {
    const edges = [0, ...places.sort((a, b) => a - b), whole.length];
    const chunks = edges.slice(1).map((end, index) => whole.subarray(edges[index], end));
    const meter = new Meter(anthropic.route("/v1/messages")({}), true);
    const redactor = new StreamRedactor(KEY);
    chunks.forEach((chunk) => meter.push(chunk));
    expect(meter.reading).toMatchObject({
      answered: true,
      counted: true,
      stop: "message_stop",
      tokens: { input: 100, output: 10 },
    });
    const passed = Buffer.concat([...chunks.map((chunk) => redactor.push(chunk)), redactor.rest()]);
    expect(passed.toString()).toBe(whole.toString().replaceAll(KEY, "[redacted]"));
  });
  fc.assert(property, { seed: 1 });
});
