import { describe, expect, test, vi } from "vitest";
import {
  answerWell,
  CALLS,
  deferred,
  delta,
  open,
  PROTOCOLS,
  provider,
  scripted,
  sse,
  START,
  streaming,
} from "../test/gateway.js";

const GOOD = { text: "Hi" };
const outcomeOf = (session) => session.failure()?.kind ?? session.marks().map(({ kind }) => kind);
const curl = { headers: { "user-agent": "curl/8.0" } };

describe.each(PROTOCOLS)("%s", (protocol) => {
  test.each([
    [{ text: "Half", stop: "cut-off" }, "reply-cut-off"],
    [{ thinking: "Hmm", stop: "cut-off" }, "reply-cut-off"],
    [{ text: "No", stop: "refused" }, "model-refused"],
    [{ stop: "refused" }, "model-refused"],
    [{ status: 413 }, "context-full"],
  ] as const)("%j is the model's result %s, until a later reply is whole", async (reply, mark) => {
    for (const stream of [true, false]) {
      const { env, requests } = await scripted(reply, GOOD);
      const { ask, session } = await open(protocol, env);
      await ask({}, {}, stream);
      expect([outcomeOf(session), requests.length]).toEqual([[mark], 1]);
      await ask({}, {}, stream);
      expect(outcomeOf(session)).toEqual([]);
    }
  });

  test("a conversation that is rejected in unknown words before and after a control has filled the context", async () => {
    const { env, requests } = await scripted({ status: 422 }, GOOD, { status: 422 });
    const { ask, session } = await open(protocol, env);
    expect([(await ask()).status, outcomeOf(session)]).toEqual([422, ["context-full"]]);
    expect(requests.map(({ turns }) => turns[0].text)).toEqual(["Hello", "Reply with the word OK.", "Hello"]);
    expect((await session.close()).usage.requests).toBe(1);
  });

  test("a rejection that does not recur is not the model's result", async () => {
    const { ask, session } = await open(protocol, (await scripted({ status: 400 }, GOOD)).env);
    expect([(await ask()).status, outcomeOf(session)]).toEqual([200, []]);
  });
});

/** Servers' errors, model-written after their documentation and not captured from them. */
test.each([
  [400, "prompt is too long: 210000 tokens > 200000 maximum", ["context-full"]],
  [400, "The input token count (1200000) exceeds the maximum number of tokens allowed", ["context-full"]],
  [
    400,
    "This model's maximum context length is 32768 tokens. However, you requested 40000",
    ["context-full"],
  ],
  [400, "the request exceeds the available context size, try increasing it", ["context-full"]],
  [500, "Context size has been exceeded.", ["context-full"]],
  [
    400,
    "The number of tokens to keep from the initial prompt is greater than the context length",
    ["context-full"],
  ],
  [400, "The input (9000 tokens) is longer than the model's context length (8192 tokens).", ["context-full"]],
  [400, "The decoder prompt (length 9000) is longer than the maximum model length of 8192", ["context-full"]],
  [500, "litellm.ContextWindowExceededError: ...", ["context-full"]],
  [400, "Your prompt was flagged as potentially violating our usage policy", ["model-refused"]],
  [403, "This model requires moderation. Your input was flagged", ["model-refused"]],
  [500, "context deadline exceeded", "provider-failed"],
  [413, "Request too large on tokens per minute (TPM)", "rate-limited"],
  [400, "Unsupported parameter: temperature", "request-refused"],
])("%i %s", async (status, message, outcome) => {
  const { env } = await provider((response) =>
    response.writeHead(status).end(JSON.stringify({ error: { message } })),
  );
  const { ask, session } = await open("chat", env);
  await ask();
  expect(outcomeOf(session)).toEqual(outcome);
});

test.each([
  [sse({ error: { message: "The model reached its context length of 4096" } }), ["context-full"]],
  [sse({ object: "error", message: "Zu lang", code: 400 }), ["context-full"]],
  ['error: {"code":400,"message":"Zu lang"}\n\n', ["context-full"]],
  [sse({ error: { code: 502, message: "Upstream died" } }), "stream-broken"],
  [sse({ choices: [{ delta: { content: "Half" }, finish_reason: "abort" }] }), "stream-broken"],
])("in a stream, after a good reply: %j", async (events, outcome) => {
  const good = sse({ choices: [{ delta: { content: "Hi" }, finish_reason: "stop" }] });
  const { env } = await provider((response, turn) => streaming(response).end(turn ? events : good));
  const { ask, session } = await open("chat", env);
  await ask();
  await ask();
  expect(outcomeOf(session)).toEqual(outcome);
});

test.each([400, 401, 403, 404, 413, 429, 500])(
  "a %i to a program that the agent runs decides nothing",
  async (status) => {
    const { ask, session } = await open("anthropic", (await scripted(GOOD, { status })).env);
    await ask();
    expect((await ask({}, curl)).status).toBe(status);
    expect([outcomeOf(session), session.failed.aborted, session.waits().causes]).toEqual([[], false, []]);
  },
);

test("nor does its request that no budget could cover", async () => {
  const budgets = { trial: { usd: null, tokens: null }, run: { usd: 5, tokens: null } };
  const { ask, session } = await open("anthropic", (await scripted(GOOD)).env, { budgets });
  await ask();
  expect([(await ask({ max_tokens: 1e9 }, curl)).status, outcomeOf(session)]).toEqual([402, []]);
});

test("a conversation that outgrows the gateway has filled the context", async () => {
  const { ask, post, session } = await open("anthropic", (await scripted(GOOD)).env);
  await ask();
  expect((await post(CALLS.anthropic(true).path, Buffer.alloc(33 * 2 ** 20))).status).toBe(413);
  expect(outcomeOf(session)).toEqual(["context-full"]);
});

test.each([
  ["goes on", (response) => response.write(sse(delta("Hi"))), 60_000, []],
  ["breaks off", (response) => response.destroy(), 60_000, "stream-broken"],
  ["stays silent", () => {}, 50, "provider-failed"],
])("when time runs out in a silence, and the provider then %s", async (_, act, graceMs, outcome) => {
  const silent = deferred();
  const { env } = await provider((response, turn) => {
    if (turn === 0) return answerWell(response);
    streaming(response).write(sse(START));
    silent.resolve(response);
  });
  const { ask, start, session } = await open("anthropic", env);
  await ask();
  const { body } = await start();
  const heard = session.timeUp(graceMs);
  await body.cancel();
  await new Promise((resolve) => setTimeout(resolve, 100));
  act(await silent.promise);
  await heard;
  await vi.waitFor(() => expect(outcomeOf(session)).toEqual(outcome));
});
