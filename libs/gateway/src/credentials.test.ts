import { createLocks } from "@benchgate/git-runner";
import { expect, test } from "vitest";
import { answerWell, grantOf, KEY, NEEDS, open, provider, scripted } from "../test/gateway.js";
import { createGateway } from "./gateway.js";

const gatewayWith = (env) => createGateway({ home: "", env, locks: createLocks() });

test("the first variable that holds more than white space wins, trimmed", () => {
  const env = { CLAUDE_CODE_OAUTH_TOKEN: " ", ANTHROPIC_API_KEY: ` ${KEY}\r\n`, ANTHROPIC_BASE_URL: "" };
  expect(gatewayWith(env).credential(NEEDS.anthropic)).toEqual({
    variable: "ANTHROPIC_API_KEY",
    value: KEY,
    baseUrl: "https://api.anthropic.com",
  });
  const both = gatewayWith({ ...env, CLAUDE_CODE_OAUTH_TOKEN: "token" });
  expect(both.credential(NEEDS.anthropic)?.variable).toBe("CLAUDE_CODE_OAUTH_TOKEN");
});

test("a missing credential is reported by its variables' names", async () => {
  const gateway = gatewayWith({ OPENAI_BASE_URL: "https://api.openai.com/v1/" });
  expect(gateway.credential(NEEDS.openai)).toBeNull();
  await expect(gateway.open(grantOf("anthropic"))).rejects.toMatchObject({
    kind: "credential-missing",
    owner: "infrastructure",
    message: expect.stringContaining("CLAUDE_CODE_OAUTH_TOKEN or ANTHROPIC_API_KEY"),
  });
});

test.each([
  [{ ANTHROPIC_API_KEY: `${KEY}\nmore` }, "credential-rejected", "ANTHROPIC_API_KEY"],
  [{ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: KEY }, "bad-endpoint", "ANTHROPIC_BASE_URL"],
])("a malformed variable is named and not shown: %#", async (env, kind, name) => {
  const error = await gatewayWith(env)
    .open(grantOf("anthropic"))
    .catch((reason) => reason);
  expect(error).toMatchObject({ kind, message: expect.stringContaining(name) });
  expect(error.message).not.toContain(KEY);
});

test("an OAuth token goes as a bearer token with its beta, and an API key as a key without it", async () => {
  const { env, requests } = await provider(answerWell);
  const oauth = await open("anthropic", { ...env, CLAUDE_CODE_OAUTH_TOKEN: "made-up-oauth" });
  await oauth.ask({}, { headers: { "anthropic-beta": "one, two" } });
  const keyed = await open("anthropic", env);
  await keyed.ask({}, { headers: { "anthropic-beta": "oauth-2025-04-20,one", authorization: "Bearer x" } });

  const [first, second] = requests.map(({ headers }) => [
    headers.authorization,
    headers["x-api-key"],
    headers["anthropic-beta"],
  ]);
  expect(first).toEqual(["Bearer made-up-oauth", undefined, "one,two,oauth-2025-04-20"]);
  expect(second).toEqual([undefined, KEY, "one"]);
});

test.each([
  ["anthropic", "ANTHROPIC_BASE_URL", "/relay/", "/relay/v1/messages"],
  ["chat", "OPENAI_BASE_URL", "", "/v1/chat/completions"],
  ["chat", "OPENAI_BASE_URL", "/api/v1/", "/api/v1/chat/completions"],
  ["chat", "OPENAI_BASE_URL", "/v1beta/openai?version=2", "/v1beta/openai/chat/completions?version=2"],
] as const)("%s with %s at '%s' is called at %s", async (protocol, variable, path, expected) => {
  const { url, env, requests } = await provider(answerWell);
  await (await open(protocol, { ...env, [variable]: url + path })).ask();
  expect(requests[0]?.url).toBe(expected);
});

test("a local OpenAI-compatible server is called with no key", async () => {
  const { url, requests } = await provider((response) =>
    response.end('{"choices":[{"message":{"content":"Hi"}}]}'),
  );
  const env = { OPENAI_BASE_URL: `${url}/v1` };
  expect(gatewayWith(env).credential(NEEDS.openai)).toEqual({
    variable: "OPENAI_BASE_URL",
    value: "",
    baseUrl: url,
  });
  const { ask, session } = await open("chat", env);
  expect((await ask({}, {}, false)).body).toContain("Hi");
  expect(requests[0]?.headers).not.toHaveProperty("authorization");
  expect(session.failure()).toBeNull();
});

test("a rejected credential names its variable, how to unset it, and the other one", async () => {
  const { env } = await scripted({ text: "Hi" });
  const { ask, session } = await open("anthropic", { ...env, CLAUDE_CODE_OAUTH_TOKEN: "expired-token" });
  await ask();
  expect(session.failed.reason.message).toMatch(
    /`unset CLAUDE_CODE_OAUTH_TOKEN`.*ANTHROPIC_API_KEY is set too/,
  );
});
