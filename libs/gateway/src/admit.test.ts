import { once } from "node:events";
import { request } from "node:http";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { answerWell, CALLS, open, provider, scripted } from "../test/gateway.js";

const BODY = JSON.stringify(CALLS.anthropic(true).body);
const user = (...content) => [{ role: "user", content }];

test("the token is taken wherever an API takes its key, and nothing else is", async () => {
  const { env, requests } = await provider(answerWell);
  const { url, session } = await open("anthropic", env);
  const other = await open("anthropic", env);
  const statuses = (key) =>
    Promise.all(
      [
        ["", { "x-api-key": key }],
        ["", { "x-goog-api-key": key }],
        ["", { authorization: `Bearer ${key}` }],
        [`?key=${key}`, {}],
      ].map(
        async ([query, headers]) =>
          (await fetch(`${url}/v1/messages${query}`, { method: "POST", body: BODY, headers })).status,
      ),
    );
  expect(await statuses(session.token)).toEqual([200, 200, 200, 200]);
  for (const key of ["", other.session.token, env.ANTHROPIC_API_KEY, `${session.token}0`]) {
    expect(await statuses(key)).toEqual([401, 401, 401, 401]);
  }
  expect(requests).toHaveLength(4);
  expect(JSON.stringify(requests)).not.toContain(session.token);
});

test("headers and parameters pass by allow-list, both ways", async () => {
  const { env, requests } = await provider((response) =>
    answerWell(
      response
        .setHeader("set-cookie", "a=b")
        .setHeader("anthropic-organization-id", "o")
        .setHeader("request-id", "r"),
    ),
  );
  const { post } = await open("anthropic", env);
  const kept = { "user-agent": "claude-cli/2", "anthropic-version": "2023-06-01", "x-app": "cli" };
  const reply = await post("/v1/messages?beta=true&other=1", BODY, {
    headers: { ...kept, cookie: "c", "x-forwarded-host": "h" },
  });
  expect(requests[0]).toMatchObject({ url: "/v1/messages?beta=true", headers: kept });
  expect(Object.keys(requests[0].headers).filter((name) => /cookie|forwarded/.test(name))).toEqual([]);
  expect(
    ["request-id", "set-cookie", "anthropic-organization-id"].map((name) => reply.headers.get(name)),
  ).toEqual(["r", null, null]);
});

test.each([
  ["anthropic", "/v1/messages/batches"],
  ["anthropic", "/v1/responses"],
  ["anthropic", "/v1/messages/..%2Ffiles"],
  ["gemini", "/v1beta/cachedContents"],
  ["gemini", "/v1beta/models/gemini-3-flash-preview:batchGenerateContent"],
  ["responses", "/v1/responses/resp_1/cancel"],
  ["chat", "/v1/files"],
] as const)("%s does not serve %s", async (protocol, path) => {
  const { env, requests } = await provider(answerWell);
  const reply = await (await open(protocol, env)).post(path, BODY);
  expect([reply.status, (await reply.json()).error.message]).toEqual([404, expect.stringContaining(path)]);
  expect(requests).toEqual([]);
});

test("a WebSocket is turned down with 426", async () => {
  const { url, session } = await open("responses", (await provider(answerWell)).env);
  const headers = { connection: "Upgrade", upgrade: "websocket", authorization: `Bearer ${session.token}` };
  const [response] = await once(request(`${url}/v1/responses`, { headers }).end(), "response");
  expect(response.resume().statusCode).toBe(426);
});

test.each([
  ["anthropic", { model: "dear" }],
  ["anthropic", { Model: "dear" }],
  ["anthropic", { tools: [{ type: "advisor_20260301", model: "dear" }] }],
  ["anthropic", { fallbacks: [{ model: "dear" }] }],
  ["anthropic", { speed: "dear" }],
  ["gemini", { model: "models/dear" }],
  ["chat", { models: ["dear"] }],
  ["responses", { service_tier: "dear" }],
] as const)("%s refuses what the grant does not pay for: %j", async (protocol, more) => {
  const { env, requests } = await provider(answerWell);
  const { status, body } = await (await open(protocol, env)).ask(more);
  expect([status, JSON.parse(body).error.message]).toEqual([400, expect.stringContaining('"dear"')]);
  expect(requests).toEqual([]);
});

test("Gemini's model is checked in the path", async () => {
  const { post } = await open("gemini", (await provider(answerWell)).env);
  expect((await post("/v1beta/models/gemini-2.5-pro:generateContent", "{}")).status).toBe(400);
});

test("a repeated key cannot carry another model past the check", async () => {
  const { env, requests } = await provider(answerWell);
  await (await open("anthropic", env)).post("/v1/messages", `{"model":"dear",${BODY.slice(1)}`);
  expect(requests[0]?.body).toBe(BODY);
});

describe("bodies", () => {
  /** A zstd frame of blocks that are stored, or that repeat one byte. */
  const zstd = (...blocks: (string | { spaces: number })[]) =>
    Buffer.concat([
      Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x58]),
      ...blocks.flatMap((block, index) => {
        const [type, size, data] =
          typeof block === "string" ? [0, block.length, block] : [1, block.spaces, " "];
        const header = Buffer.alloc(3);
        header.writeUIntLE((size << 3) | (type << 1) | Number(index === blocks.length - 1), 0, 3);
        return [header, Buffer.from(data)];
      }),
    ]);
  const huge = BODY.padEnd(33 * 2 ** 20);

  test.each([
    ["gzip", gzipSync(BODY)],
    ["deflate", deflateSync(BODY)],
    ["br", brotliCompressSync(BODY)],
    ["zstd", zstd({ spaces: 1000 }, BODY)],
  ])("%s is unpacked and checked", async (encoding, data) => {
    const { env, requests } = await provider(answerWell);
    await (
      await open("anthropic", env)
    ).post("/v1/messages", data, { headers: { "content-encoding": encoding } });
    expect(requests[0]?.body).toBe(BODY);
    expect(requests[0]?.headers).not.toHaveProperty("content-encoding");
  });

  test.each([
    ["not JSON", "identity", () => "{", 400],
    ["a list", "identity", () => "[]", 400],
    ["very deep", "identity", () => `{"a":${"[".repeat(1e5)}${"]".repeat(1e5)}}`, 400],
    ["too large", "identity", () => huge, 413],
    ["too large as gzip", "gzip", () => gzipSync(huge), 400],
    ["too large as zstd", "zstd", () => zstd(BODY, ...Array(300).fill({ spaces: 2 ** 17 })), 400],
    ["corrupt zstd", "zstd", () => BODY, 400],
    ["in an unknown encoding", "lzma", () => BODY, 415],
  ])("one that is %s is refused, and the next request passes", async (_, encoding, data, status) => {
    const { post, ask, session } = await open("anthropic", (await provider(answerWell)).env);
    expect((await post("/v1/messages", data(), { headers: { "content-encoding": encoding } })).status).toBe(
      status,
    );
    expect((await ask()).status).toBe(200);
    expect(session.failure()).toBeNull();
  });

  test("a trial cannot hold more than 128 MiB of them open", async () => {
    const { env } = await provider((response) => response.flushHeaders());
    const { post } = await open("anthropic", env);
    const data = gzipSync(BODY.padEnd(30 * 2 ** 20));
    const replies = [];
    while (replies.length < 5)
      replies.push(await post("/v1/messages", data, { headers: { "content-encoding": "gzip" } }));
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 200, 200, 429]);
  });
});

describe("without web tools", () => {
  const url = "https://example.com/answers";
  const document = { type: "document", source: { type: "url", url } };

  test.each([
    ["anthropic", { tools: [{ type: "web_search_20250305", name: "web_search" }] }],
    ["anthropic", { tools: [{ type: "web_fetch_20250910", name: "web_fetch" }] }],
    ["anthropic", { mcp_servers: [{ type: "url", url }] }],
    ["anthropic", { messages: user({ type: "tool_result", content: [document] }) }],
    ["gemini", { tools: [{ functionDeclarations: [], googleSearch: {} }] }],
    ["gemini", { tools: { url_context: {} } }],
    ["gemini", { contents: [{ parts: [{ file_data: { file_uri: url } }] }] }],
    ["chat", { web_search_options: {} }],
    ["chat", { messages: user({ type: "image_url", image_url: { url } }) }],
    ["responses", { tools: [{ type: "web_search" }] }],
    ["responses", { tools: [{ type: "namespace", tools: [{ type: "mcp", server_url: url }] }] }],
    ["responses", { tools: [{ type: "shell", environment: { type: "container_auto" } }] }],
    ["responses", { input: user({ type: "input_file", file_url: url }) }],
  ] as const)("%s refuses %j, which otherwise passes", async (protocol, more) => {
    const { env, requests } = await scripted({ text: "Hi" });
    const refused = await (await open(protocol, env, { webTools: false })).ask(more);
    expect([refused.status, refused.body]).toEqual([400, expect.stringContaining("may not reach the web")]);
    expect(requests).toEqual([]);
    expect((await (await open(protocol, env)).ask(more)).status).toBe(200);
  });

  const parameters = {
    properties: { image_url: { type: "string" }, tools: { type: "array" }, fileData: {} },
  };
  test.each([
    [
      "anthropic",
      {
        tools: [{ name: "web_search", input_schema: parameters }],
        messages: user({ type: "tool_use", input: document }),
      },
    ],
    ["gemini", { tools: [{ functionDeclarations: [{ name: "google_web_search", parameters }] }] }],
    ["chat", { tools: [{ type: "function", function: { name: "web_search", parameters } }] }],
    [
      "responses",
      {
        tools: [{ type: "custom", name: "apply_patch" }],
        input: user({ type: "input_image", image_url: "data:image/png;base64,AA" }),
      },
    ],
  ] as const)("%s passes the client's own tools and data", async (protocol, more) => {
    const { ask } = await open(protocol, (await scripted({ text: "Hi" })).env, { webTools: false });
    expect((await ask(more)).status).toBe(200);
  });
});
