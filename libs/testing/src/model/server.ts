import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { asString, isObject, tryParseJson, type JsonObject } from "@benchgate/kit";
import { messageOf } from "@benchgate/task";
import { anthropicMessages } from "./anthropic.js";
import { geminiContent } from "./gemini.js";
import { openaiChat } from "./openai-chat.js";
import { openaiResponses } from "./openai-responses.js";
import { joinLines, type HttpError, type Protocol } from "./protocol.js";
import { sendJson, sendReply, tokensIn } from "./reply.js";
import type { ModelScript, ScriptedRequest, ScriptedTurn } from "./script.js";

export interface ScriptedModelOptions {
  script: ModelScript;
  /** The only credential to accept. Without it, any will do. */
  key?: string;
}

type Variable =
  `${"ANTHROPIC" | "OPENAI" | "GOOGLE_GEMINI"}_BASE_URL` | `${"ANTHROPIC" | "OPENAI" | "GEMINI"}_API_KEY`;

export interface ScriptedModel {
  /** `http://127.0.0.1:PORT`, the root of all three APIs. */
  url: string;
  /** The variables that point benchgate, an SDK or a CLI at it. */
  env: Record<Variable, string>;
  /** Every call of the model so far, those with a wrong key included. Token counts are not calls. */
  requests: readonly ScriptedRequest[];
  /** Drops open connections too. */
  close(): Promise<void>;
}

/** `countField` marks a path that only counts tokens, and names the field of its answer. */
const ROUTES: readonly { path: RegExp; protocol: Protocol; countField?: string }[] = [
  { path: /^\/v1\/messages$/, protocol: anthropicMessages },
  { path: /^\/v1\/messages\/count_tokens$/, protocol: anthropicMessages, countField: "input_tokens" },
  { path: /^\/v1\w*\/models\/.+:(generate|streamGenerate)Content$/, protocol: geminiContent },
  { path: /^\/v1\w*\/models\/.+:countTokens$/, protocol: geminiContent, countField: "totalTokens" },
  { path: /^\/v1\/chat\/completions$/, protocol: openaiChat },
  { path: /^\/v1\/responses$/, protocol: openaiResponses },
];

/** Starts a stand-in for Anthropic's, Google's and OpenAI's APIs on loopback, which answers as `script` says. */
export async function startScriptedModel(options: ScriptedModelOptions): Promise<ScriptedModel> {
  const requests: ScriptedRequest[] = [];
  const server = createServer((incoming, response) => {
    serve(incoming, response, options, requests)
      .then((plain) => plain && sendJson(response, plain))
      .catch(() => response.destroy());
  });
  // Clients close idle connections. If the server did, it could race with a new request.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const { key = "scripted-model-key-not-a-secret" } = options;
  const env = {
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: key,
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: key,
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_KEY: key,
  };
  const close = (): Promise<void> =>
    new Promise((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  return { url, env, requests, close };
}

/** Sends the script's reply, or else gives the JSON to send in its place. */
async function serve(
  incoming: IncomingMessage,
  response: ServerResponse,
  { script, key }: ScriptedModelOptions,
  requests: ScriptedRequest[],
): Promise<HttpError | null> {
  const url = new URL(incoming.url ?? "/", "http://127.0.0.1");
  const raw = await text(incoming);
  const route = ROUTES.find(({ path }) => incoming.method === "POST" && path.test(url.pathname));
  if (!route)
    return openaiChat.error(
      404,
      `The scripted model does not serve ${incoming.method ?? ""} ${url.pathname}.`,
    );
  const { protocol, countField } = route;
  const body = tryParseJson(raw);
  if (!isObject(body)) return protocol.error(400, "The body is not a JSON object.");
  const request = readRequest(protocol, incoming, url, body);
  if (!countField) requests.push(request);
  if (key !== undefined && request.credential !== key) return protocol.badKey;
  if (countField) return { status: 200, body: { [countField]: tokensIn(raw) } };
  try {
    sendReply(response, protocol, request, await script(request));
    return null;
  } catch (error) {
    // Not a 500, which clients would retry.
    return protocol.error(400, `The model's script failed: ${messageOf(error)}`);
  }
}

function readRequest(
  protocol: Protocol,
  { headers }: IncomingMessage,
  url: URL,
  body: JsonObject,
): ScriptedRequest {
  const call = protocol.read(body, url.pathname);
  const keys = [
    headers["x-api-key"],
    headers["x-goog-api-key"],
    headers.authorization?.replace(/^Bearer /i, ""),
    url.searchParams.get("key"),
  ];
  return {
    ...call,
    api: protocol.api,
    path: url.pathname + url.search,
    turns: joinNeighbours(call.turns),
    credential: keys.map(asString).find(Boolean) ?? null,
    headers,
    body,
  };
}

function joinNeighbours(turns: ScriptedTurn[]): ScriptedTurn[] {
  const joined: ScriptedTurn[] = [];
  for (const turn of turns) {
    const previous = joined.at(-1);
    if (previous?.role !== turn.role) {
      joined.push(turn);
      continue;
    }
    previous.text = joinLines([previous.text, turn.text]);
    previous.toolCalls.push(...turn.toolCalls);
    previous.toolResults.push(...turn.toolResults);
  }
  return joined;
}
