import { asObject, asString, tryParseJson, type JsonObject } from "@benchgate/kit";
import { openaiErrors } from "./openai-errors.js";
import {
  argumentsOf,
  dataEvent,
  newId,
  objectsOf,
  pieces,
  readMessages,
  textOf,
  turn,
  type Answer,
  type Protocol,
} from "./protocol.js";
import type { ScriptedRequest, ScriptedTurn } from "./script.js";

export const openaiChat: Protocol = {
  ...openaiErrors,
  api: "openai",
  toolCallPrefix: "call_",
  read: (body) => ({
    ...readMessages(body, readTurn),
    tools: objectsOf(body.tools).map((tool) => asString(asObject(tool.function).name ?? tool.type)),
  }),
  whole(answer, request) {
    const calls = answer.toolCalls.map((call) => ({
      id: call.id,
      type: "function",
      function: { name: call.name, arguments: argumentsOf(call) },
    }));
    const message = {
      role: "assistant",
      content: answer.text || (calls.length > 0 ? null : ""),
      refusal: null,
      ...(calls.length > 0 && { tool_calls: calls }),
    };
    return {
      ...head("chat.completion", request),
      choices: [{ index: 0, message, logprobs: null, finish_reason: finishReason(answer) }],
      usage: usage(answer),
    };
  },
  events(answer, request) {
    const base = head("chat.completion.chunk", request);
    const metered = asObject(request.body.stream_options).include_usage === true;
    const chunk = (delta: JsonObject, finish: string | null): string =>
      dataEvent({
        ...base,
        choices: [{ index: 0, delta, logprobs: null, finish_reason: finish }],
        ...(metered && { usage: null }),
      });
    return [
      ...deltas(answer).map((delta) => chunk(delta, null)),
      chunk({}, finishReason(answer)),
      ...(metered ? [dataEvent({ ...base, choices: [], usage: usage(answer) })] : []),
      "data: [DONE]\n\n",
    ];
  },
  errorEvent: dataEvent(openaiErrors.error(500, "The server had an error.").body),
};

function readTurn(message: JsonObject): ScriptedTurn {
  const text = textOf(message.content);
  if (message.role === "tool")
    return turn("user", { toolResults: [{ id: asString(message.tool_call_id), text }] });
  const toolCalls = objectsOf(message.tool_calls).map((call) => {
    const { name, arguments: input } = asObject(call.function);
    return { id: asString(call.id), name: asString(name), input: asObject(tryParseJson(asString(input))) };
  });
  return turn(message.role, { text, toolCalls });
}

function head(object: string, { model }: ScriptedRequest): JsonObject {
  return { id: newId("chatcmpl-"), object, created: Math.floor(Date.now() / 1000), model };
}

function deltas({ text, toolCalls }: Answer): JsonObject[] {
  const calls = toolCalls.flatMap((call, index) => [
    { index, id: call.id, type: "function", function: { name: call.name, arguments: "" } },
    ...pieces(argumentsOf(call)).map((piece) => ({ index, function: { arguments: piece } })),
  ]);
  return [
    { role: "assistant", content: "", refusal: null },
    ...pieces(text).map((content) => ({ content })),
    ...calls.map((call) => ({ tool_calls: [call] })),
  ];
}

function finishReason({ stop, toolCalls }: Answer): string {
  const end = toolCalls.length > 0 ? "tool_calls" : "stop";
  return { end, "cut-off": "length", refused: "content_filter" }[stop];
}

function usage({ usage: used }: Answer): JsonObject {
  return {
    prompt_tokens: used.inputTokens,
    completion_tokens: used.outputTokens,
    total_tokens: used.inputTokens + used.outputTokens,
    prompt_tokens_details: { cached_tokens: used.cacheReadTokens, cache_write_tokens: used.cacheWriteTokens },
    completion_tokens_details: { reasoning_tokens: used.thinkingTokens },
  };
}
