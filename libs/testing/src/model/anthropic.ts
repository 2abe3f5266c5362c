import { asObject, asString, type JsonObject } from "@benchgate/kit";
import {
  argumentsOf,
  namedEvent,
  newId,
  objectsOf,
  pieces,
  readMessages,
  textOf,
  turn,
  type Answer,
  type HttpError,
  type Protocol,
} from "./protocol.js";
import type { ScriptedRequest, ScriptedTurn } from "./script.js";

const ERROR_TYPES: Record<number, string> = {
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  504: "timeout_error",
  529: "overloaded_error",
};
const SIGNATURE = "c2NyaXB0ZWQ=";

export const anthropicMessages: Protocol = {
  api: "anthropic",
  toolCallPrefix: "toolu_",
  read: (body) => ({
    ...readMessages(body, readTurn),
    tools: objectsOf(body.tools).map((tool) => asString(tool.name ?? tool.type)),
  }),
  whole: (answer, request) => ({
    ...head(request),
    content: blocks(answer).map(({ whole }) => whole),
    stop_reason: stopReason(answer),
    usage: usage(answer),
  }),
  events: (answer, request) => [
    namedEvent("message_start", {
      message: { ...head(request), usage: { ...inputUsage(answer), output_tokens: 1 } },
    }),
    namedEvent("ping"),
    ...blocks(answer).flatMap(({ whole, blank, deltas }, index) => [
      namedEvent("content_block_start", { index, content_block: { ...whole, ...blank } }),
      ...deltas.map((delta) => namedEvent("content_block_delta", { index, delta })),
      namedEvent("content_block_stop", { index }),
    ]),
    namedEvent("message_delta", {
      delta: { stop_reason: stopReason(answer), stop_sequence: null },
      usage: usage(answer),
    }),
    namedEvent("message_stop"),
  ],
  errorEvent: namedEvent("error", error(529, "Overloaded").body),
  error,
  badKey: error(401, "invalid x-api-key"),
  noBalance: error(400, "Your credit balance is too low to access the Anthropic API."),
};

function readTurn({ role, content }: JsonObject): ScriptedTurn {
  const ofType = (type: string): JsonObject[] => objectsOf(content).filter((block) => block.type === type);
  return turn(role, {
    text: textOf(content),
    toolCalls: ofType("tool_use").map((use) => ({
      id: asString(use.id),
      name: asString(use.name),
      input: asObject(use.input),
    })),
    toolResults: ofType("tool_result").map((result) => ({
      id: asString(result.tool_use_id),
      text: textOf(result.content),
    })),
  });
}

function head({ model }: ScriptedRequest): JsonObject {
  const id = newId("msg_");
  return {
    id,
    type: "message",
    role: "assistant",
    model,
    content: [],
    stop_reason: null,
    stop_sequence: null,
  };
}

/** A block as it ends, the fields that a stream starts empty, and the deltas that fill them. */
function blocks({
  thinking,
  text,
  toolCalls,
}: Answer): { whole: JsonObject; blank: JsonObject; deltas: JsonObject[] }[] {
  const thought = {
    whole: { type: "thinking", thinking, signature: SIGNATURE },
    blank: { thinking: "", signature: "" },
    deltas: [
      ...pieces(thinking).map((piece) => ({ type: "thinking_delta", thinking: piece })),
      { type: "signature_delta", signature: SIGNATURE },
    ],
  };
  const said = {
    whole: { type: "text", text },
    blank: { text: "" },
    deltas: pieces(text).map((piece) => ({ type: "text_delta", text: piece })),
  };
  const calls = toolCalls.map((call) => ({
    whole: { type: "tool_use", ...call },
    blank: { input: {} },
    deltas: ["", ...pieces(argumentsOf(call))].map((piece) => ({
      type: "input_json_delta",
      partial_json: piece,
    })),
  }));
  return [...(thinking ? [thought] : []), ...(text ? [said] : []), ...calls];
}

function stopReason({ stop, toolCalls }: Answer): string {
  const end = toolCalls.length > 0 ? "tool_use" : "end_turn";
  return { end, "cut-off": "max_tokens", refused: "refusal" }[stop];
}

function inputUsage({ usage: { inputTokens, cacheReadTokens, cacheWriteTokens } }: Answer): JsonObject {
  return {
    input_tokens: inputTokens - cacheReadTokens - cacheWriteTokens,
    cache_creation_input_tokens: cacheWriteTokens,
    cache_read_input_tokens: cacheReadTokens,
    cache_creation: { ephemeral_5m_input_tokens: cacheWriteTokens, ephemeral_1h_input_tokens: 0 },
    service_tier: "standard",
  };
}

function usage(answer: Answer): JsonObject {
  const { outputTokens, thinkingTokens } = answer.usage;
  return {
    ...inputUsage(answer),
    output_tokens: outputTokens,
    output_tokens_details: { thinking_tokens: thinkingTokens },
  };
}

function error(status: number, message: string): HttpError {
  const type = ERROR_TYPES[status] ?? (status < 500 ? "invalid_request_error" : "api_error");
  return { status, body: { type: "error", error: { type, message }, request_id: "req_scripted" } };
}
