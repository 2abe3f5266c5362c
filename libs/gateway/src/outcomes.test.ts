import { describe, expect, test, vi } from "vitest";
import {
  answerWell,
  deferred,
  delta,
  END,
  NEEDS,
  open,
  PROTOCOLS,
  provider,
  scripted,
  sse,
  START,
  streaming,
} from "../test/gateway.js";

const GOOD = { text: "A reply that is long enough to be sent in several pieces, one after the other." };
const BACKGROUND = { model: NEEDS.anthropic.backgroundModels[0] };
const kindOf = (session) => session.failure()?.kind ?? null;
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 5 });

describe.each(PROTOCOLS)("%s", (protocol) => {
  test.each([
    [{ fault: "bad-key" }, "credential-rejected", 1, true],
    [{ status: 403 }, "credential-rejected", 1, true],
    [{ fault: "no-balance" }, "balance-empty", 1, true],
    [{ status: 404 }, "model-not-found", 1, true],
    [{ status: 429 }, "rate-limited", 6, true],
    [{ status: 429, retryAfterSec: 3600 }, "rate-limited", 1, true],
    [{ status: 529 }, "provider-failed", 6, true],
    [{ status: 400 }, "request-refused", 2, false],
    [{ fault: "broken-stream" }, "stream-broken", 1, false],
    [{ fault: "stream-error" }, "stream-broken", 1, false],
    [{ fault: "empty" }, "empty-reply", 1, false],
  ] as const)("%j ends as %s after %i attempts", async (reply, kind, attempts, fatal) => {
    const { env, requests } = await scripted({ ...GOOD, ...reply });
    const { ask, session } = await open(protocol, env);
    await ask();
    expect(session.failure()).toMatchObject({ kind, owner: "infrastructure" });
    expect([requests.length, session.failed.aborted]).toEqual([attempts, fatal]);
  });

  test.each([
    ["broken-stream", "stream-broken"],
    ["empty", "empty-reply"],
  ] as const)("%s is seen in a reply that does not stream", async (fault, kind) => {
    const { ask, session } = await open(protocol, (await scripted({ ...GOOD, fault })).env);
    await ask({}, {}, false);
    expect(kindOf(session)).toBe(kind);
  });

  test("a tool call alone is an answer, and the retries before it are neither seen nor charged", async () => {
    const { env } = await scripted(
      { status: 429 },
      { status: 503 },
      { toolCalls: [{ name: "run", input: {} }] },
    );
    const { ask, session } = await open(protocol, env);
    expect((await ask()).status).toBe(200);
    expect(kindOf(session)).toBeNull();
    expect((await session.close()).usage.requests).toBe(1);
  });
});

describe("retries", () => {
  const retryInfo = JSON.stringify([{ error: { details: [{ retryDelay: "0.3s" }] } }]);
  test.each([
    ["Retry-After in seconds", () => ({ "retry-after": "1" }), "", 1000],
    ["Retry-After as a date", () => ({ "retry-after": new Date(Date.now() + 1500).toUTCString() }), "", 400],
    ["retry-after-ms", () => ({ "retry-after-ms": "300", "retry-after": "3600" }), "", 300],
    ["Gemini's retryDelay", () => ({}), retryInfo, 300],
  ])("obey %s", async (_, headers, body, atLeastMs) => {
    const { env, requests } = await provider((response, turn) =>
      turn ? answerWell(response) : response.writeHead(429, headers()).end(body),
    );
    expect((await (await open("anthropic", env)).ask()).status).toBe(200);
    expect(requests[1].at - requests[0].at).toBeGreaterThan(atLeastMs - 20);
  });

  test("mend a dropped connection, within their bound", async () => {
    const { env, requests } = await provider((response, turn) =>
      turn === 2 ? answerWell(response) : response.destroy(),
    );
    const { ask, session } = await open("anthropic", env);
    expect([(await ask()).status, kindOf(session)]).toEqual([200, null]);
    expect([(await ask()).status, requests.length, kindOf(session)]).toEqual([502, 9, "provider-failed"]);
  });

  test("are not spent on a daily quota", async () => {
    const body = JSON.stringify({
      error: { details: [{ violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel" }] }] },
    });
    const { env, requests } = await provider((response) => response.writeHead(429).end(body));
    const { ask, session } = await open("gemini", env);
    await ask();
    expect([kindOf(session), requests.length]).toEqual(["balance-empty", 1]);
  });
});

test("a redirect is neither followed nor passed on", async () => {
  const elsewhere = await provider(answerWell);
  const { env } = await provider((response) => response.writeHead(307, { location: elsewhere.url }).end());
  const { ask, session } = await open("anthropic", env);
  const { status, headers } = await ask();
  expect([status, headers.get("location"), elsewhere.requests]).toEqual([502, null, []]);
  expect(session.failure()?.message).toContain("ANTHROPIC_BASE_URL");
});

test.each([
  ["ends with no last event", (response) => streaming(response).end(sse(START, delta("Hi")))],
  ["falls silent", (response) => streaming(response).write(sse(START, delta("Hi")))],
  ["never starts", () => {}],
  ["is a web page", (response) => response.end("<html></html>")],
])("a reply that %s is broken, for the client too", async (_, answer) => {
  const { ask, session } = await open("anthropic", (await provider(answer)).env, {
    limits: { streamSilenceMs: 300 },
  });
  const { status, body } = await ask();
  expect(status === 504 || body === null).toBe(true);
  expect(kindOf(session)).toBe("stream-broken");
});

test.each([
  ["insufficient_quota", "balance-empty"],
  ["invalid_request_error", "request-refused"],
  ["server_error", "stream-broken"],
])("a response that fails with %s after its 200 is %s", async (code, kind) => {
  const { env } = await provider((response) =>
    streaming(response).end(sse({ type: "response.failed", response: { error: { code } } })),
  );
  const { ask, session } = await open("responses", env);
  await ask();
  expect(kindOf(session)).toBe(kind);
});

describe("once the agent has ended", () => {
  const BROKEN = { ...GOOD, fault: "broken-stream" };
  const REFUSED = { model: "dear" };
  test.each([
    ["it made no call", [], null],
    ["it asked again after a broken stream", [[BROKEN], [GOOD]], null],
    ["its closing turn was empty", [[GOOD], [{ fault: "empty" }]], null],
    ["the provider came to reject every request", [[GOOD], [{ status: 400 }]], "request-refused"],
    ["one request got a 404, and the next an answer", [[GOOD], [{ status: 404 }], [GOOD]], null],
    ["its last request got a 401", [[GOOD], [{ status: 401 }]], "credential-rejected"],
    ["one of its requests was refused", [[GOOD], [null, REFUSED]], null],
    ["its background model broke", [[GOOD], [BROKEN, BACKGROUND]], null],
    ["its background model does not exist", [[{ status: 404 }, BACKGROUND], [GOOD]], null],
    ["its last call broke", [[GOOD], [BROKEN]], "stream-broken"],
    [
      "only a background model answered after the break",
      [[GOOD], [BROKEN], [GOOD, BACKGROUND]],
      "stream-broken",
    ],
    ["it got half a reply and then an empty one", [[BROKEN], [{ fault: "empty" }]], "empty-reply"],
    [
      "only its background model had anything to say",
      [[GOOD, BACKGROUND], [{ fault: "empty" }]],
      "empty-reply",
    ],
    ["every request was refused", [[null, REFUSED]], "request-refused"],
  ])("%s", async (_, steps, kind) => {
    const { env } = await scripted(...steps.flatMap(([reply]) => reply ?? []));
    const { ask, session } = await open("anthropic", env);
    for (const [, more] of steps) await ask(more);
    expect([kindOf(session), session.failed.aborted]).toEqual([kind, false]);
    await session.close();
    expect(kindOf(session)).toBe(kind);
  });

  test("a call that was already under way does not mend another's break", async () => {
    const slow = deferred();
    const { env, requests } = await scripted(slow.promise, BROKEN);
    const { ask, session } = await open("anthropic", env);
    const first = ask();
    await eventually(() => expect(requests).toHaveLength(1));
    await ask();
    slow.resolve(GOOD);
    await first;
    expect(kindOf(session)).toBe("stream-broken");
  });

  test("it left on the last event, with the connection still open", async () => {
    const { env } = await provider((response) => streaming(response).write(sse(START, delta("Hi"), ...END)));
    const { start, session } = await open("anthropic", env);
    await (await start()).body.getReader().read();
    expect((await session.close()).usage.outputTokens).toBe(10);
    expect(kindOf(session)).toBeNull();
  });
});

describe("when the agent's time runs out", () => {
  const thinking = { type: "content_block_delta", delta: { type: "thinking_delta", thinking: "Hmm" } };
  test.each([
    ["in the middle of an answer", [START, delta("Hi")], null],
    ["while the model thinks", [START, thinking], null],
    ["before the model has ever sent anything", [START], "provider-failed"],
  ])("%s", async (_, events, kind) => {
    const { env } = await provider((response) => streaming(response).write(sse(...events)));
    const { start, session } = await open("anthropic", env);
    const reader = (await start()).body.getReader();
    await reader.read();
    expect(kindOf(session)).toBe(kind);
    await reader.cancel();
    await session.close();
    expect(kindOf(session)).toBe(kind);
  });

  test("while a 429 is waited out, it has no score, and the wait is not charged", async () => {
    const { ask, session } = await open(
      "anthropic",
      (await scripted(GOOD, { status: 429, retryAfterSec: 100 })).env,
    );
    await ask();
    const waiting = ask().catch(() => {});
    await eventually(() => expect(kindOf(session)).toBe("rate-limited"));
    expect((await session.close()).usage.requests).toBe(1);
    await waiting;
    expect(kindOf(session)).toBe("rate-limited");
  });
});
