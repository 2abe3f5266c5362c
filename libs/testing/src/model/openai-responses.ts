import { asObject, asString, tryParseJson, type JsonObject } from "@benchgate/kit";
import { openaiErrors } from "./openai-errors.js";
import {
  argumentsOf,
  isSystem,
  namedEvent,
  newId,
  objectsOf,
  pieces,
  systemOf,
  textOf,
  turn,
  type Answer,
  type Protocol,
} from "./protocol.js";
import type { ScriptedRequest, ScriptedToolCall, ScriptedTurn } from "./script.js";

type Event = [type: string, data: JsonObject];

/** An output item as it ends, the fields that a stream starts empty, and the events that fill them. */
interface Item {
  whole: JsonObject;
  blank: JsonObject;
  events: Event[];
}

const INCOMPLETE_REASONS = { "cut-off": "max_output_tokens", refused: "content_filter" };

export const openaiResponses: Protocol = {
  ...openaiErrors,
  api: "openai",
  toolCallPrefix: "call_",
  read(body) {
    const input =
      typeof body.input === "string" ? [{ role: "user", content: body.input }] : objectsOf(body.input);
    return {
      model: asString(body.model),
      stream: body.stream === true,
      system: systemOf(body.instructions, input),
      turns: input.filter((item) => !isSystem(item)).flatMap(readTurn),
      tools: offeredTools(body).map(({ name }) => name),
    };
  },
  whole: (answer, request) => ({ ...head(request), ...ending(answer, items(answer, request)) }),
  events(answer, request) {
    const response = head(request);
    const output = items(answer, request);
    const end = answer.stop === "end" ? "completed" : "incomplete";
    const events: Event[] = [
      ["created", { response }],
      ["in_progress", { response }],
      ...output.flatMap(itemEvents),
      [end, { response: { ...response, ...ending(answer, output) } }],
    ];
    return events.map(([type, data], index) =>
      namedEvent(`response.${type}`, { sequence_number: index, ...data }),
    );
  },
  errorEvent: namedEvent("error", openaiErrors.error(500, "The server had an error.").body),
};

function readTurn(item: JsonObject): ScriptedTurn[] {
  const call = { id: asString(item.call_id), name: asString(item.name) };
  switch (item.type ?? "message") {
    case "message":
      return [turn(item.role, { text: textOf(item.content) })];
    case "function_call":
      return [
        turn("assistant", {
          toolCalls: [{ ...call, input: asObject(tryParseJson(asString(item.arguments))) }],
        }),
      ];
    case "custom_tool_call":
      return [turn("assistant", { toolCalls: [{ ...call, input: asString(item.input) }] })];
    case "function_call_output":
    case "custom_tool_call_output":
      return [turn("user", { toolResults: [{ id: call.id, text: textOf(item.output) }] })];
    default:
      return [];
  }
}

/** Tools may be grouped in namespaces, and may also come as an item of the input. */
function offeredTools(body: JsonObject): { name: string; namespace?: string }[] {
  return [body, ...objectsOf(body.input)]
    .flatMap(({ tools }) => objectsOf(tools))
    .flatMap((tool) =>
      tool.type === "namespace"
        ? objectsOf(tool.tools).map(({ name }) => ({ name: asString(name), namespace: asString(tool.name) }))
        : [{ name: asString(tool.name ?? tool.type) }],
    );
}

function head({ model }: ScriptedRequest): JsonObject {
  return {
    id: newId("resp_"),
    object: "response",
    created_at: Math.floor(Date.now() / 1000),
    model,
    status: "in_progress",
    error: null,
    incomplete_details: null,
    output: [],
    usage: null,
  };
}

function ending({ stop, usage }: Answer, output: Item[]): JsonObject {
  return {
    status: stop === "end" ? "completed" : "incomplete",
    incomplete_details: stop === "end" ? null : { reason: INCOMPLETE_REASONS[stop] },
    output: output.map(({ whole }) => whole),
    usage: {
      input_tokens: usage.inputTokens,
      input_tokens_details: {
        cached_tokens: usage.cacheReadTokens,
        cache_write_tokens: usage.cacheWriteTokens,
      },
      output_tokens: usage.outputTokens,
      output_tokens_details: { reasoning_tokens: usage.thinkingTokens },
      total_tokens: usage.inputTokens + usage.outputTokens,
    },
  };
}

function items({ thinking, text, toolCalls }: Answer, { body }: ScriptedRequest): Item[] {
  const tools = offeredTools(body);
  return [
    ...(thinking ? [reasoningItem(thinking)] : []),
    ...(text ? [messageItem(text)] : []),
    ...toolCalls.map((call) => callItem(call, tools.find(({ name }) => name === call.name)?.namespace)),
  ];
}

function itemEvents({ whole, blank, events }: Item, index: number): Event[] {
  return [
    ["output_item.added", { output_index: index, item: { ...whole, ...blank } }],
    ...events.map(([type, data]): Event => [type, { item_id: whole.id, output_index: index, ...data }]),
    ["output_item.done", { output_index: index, item: whole }],
  ];
}

function reasoningItem(text: string): Item {
  const part = { type: "summary_text", text };
  return {
    whole: { id: newId("rs_"), type: "reasoning", summary: [part] },
    blank: { summary: [] },
    events: partEvents("reasoning_summary_part", "reasoning_summary_text", part, { summary_index: 0 }),
  };
}

function messageItem(text: string): Item {
  const part = { type: "output_text", text, annotations: [] };
  return {
    whole: { id: newId("msg_"), type: "message", role: "assistant", status: "completed", content: [part] },
    blank: { status: "in_progress", content: [] },
    events: partEvents("content_part", "output_text", part, { content_index: 0 }),
  };
}

function partEvents(partType: string, textType: string, part: { text: string }, at: JsonObject): Event[] {
  return [
    [`${partType}.added`, { ...at, part: { ...part, text: "" } }],
    ...fieldEvents(textType, "text", part.text, at),
    [`${partType}.done`, { ...at, part }],
  ];
}

function callItem(call: Required<ScriptedToolCall>, namespace: string | undefined): Item {
  const [prefix, type, field] =
    typeof call.input === "string"
      ? ["ctc_", "custom_tool_call", "input"]
      : ["fc_", "function_call", "arguments"];
  const value = argumentsOf(call);
  const { id, name } = call;
  return {
    whole: { id: newId(prefix), type, status: "completed", call_id: id, name, namespace, [field]: value },
    blank: { status: "in_progress", [field]: "" },
    events: fieldEvents(`${type}_${field}`, field, value),
  };
}

function fieldEvents(type: string, field: string, value: string, at: JsonObject = {}): Event[] {
  return [
    ...pieces(value).map((delta): Event => [`${type}.delta`, { ...at, delta }]),
    [`${type}.done`, { ...at, [field]: value }],
  ];
}
