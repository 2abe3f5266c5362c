import { asArray, asCount, asObject, asString, isObject, type JsonObject } from "@benchgate/kit";
import { endingOfStop } from "@benchgate/registry";
import { NO_TOKENS, objectsIn, type Api, type Reading } from "./api.js";

const OAUTH_BETA = "oauth-2025-04-20";
const OFFLINE_TOOL = /^(custom$|bash_|text_editor_|computer_|memory_|tool_search_)/;
const ERROR_TYPES: Record<number, string> = {
  401: "authentication_error",
  402: "billing_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
};

export const anthropic: Api = {
  headers: /^(anthropic-(beta|version|dangerous-direct-browser-access)|x-app|x-claude-code-.*)$/,
  parameters: ["beta"],

  route(path) {
    const free = path === "/v1/messages/count_tokens";
    if (!free && path !== "/v1/messages") return null;
    return (body) => ({
      model: asString(body.model),
      otherModels: [
        ...asArray(body.tools).flatMap((tool) => asArray(asObject(tool).model)),
        ...asArray(body.fallbacks).map((fallback) => asObject(fallback).model ?? fallback),
      ],
      streams: body.stream === true,
      free,
      maxOutput: asCount(body.max_tokens),
      answers: 1,
      read,
    });
  },

  webUse(body) {
    const types = asArray(body.tools).map((tool) => asString(asObject(tool).type) || "custom");
    const hosted = types.find((type) => !OFFLINE_TOOL.test(type));
    if (hosted) return `the hosted tool ${hosted}`;
    if (asArray(body.mcp_servers).length > 0) return "mcp_servers";
    const blocks = objectsIn([body.system, body.messages], ["input"]);
    return blocks.some(({ source }) => asObject(source).type === "url") ? "a source given by URL" : undefined;
  },

  withPrompt: (body, content) => ({ ...body, messages: [{ role: "user", content }] }),

  authorize({ variable, value }, headers) {
    const betas = asString(headers["anthropic-beta"])
      .split(",")
      .map((beta) => beta.trim())
      .filter((beta) => beta && beta !== OAUTH_BETA);
    const oauth = variable === "CLAUDE_CODE_OAUTH_TOKEN";
    return {
      ...(oauth ? { authorization: `Bearer ${value}` } : { "x-api-key": value }),
      "anthropic-beta": (oauth ? [...betas, OAUTH_BETA] : betas).join(",") || undefined,
    };
  },

  errorBody: (status, message) => ({
    type: "error",
    error: { type: ERROR_TYPES[status] ?? (status < 500 ? "invalid_request_error" : "api_error"), message },
  }),
};

function read(event: JsonObject, reading: Reading): void {
  if (event.type === "content_block_delta") readBlock(asObject(event.delta), reading);
  else if (event.type === "content_block_start") readBlock(asObject(event.content_block), reading);
  else if (event.type === "message_start") readUsage(asObject(event.message).usage, reading);
  else if (event.type === "message_stop") reading.stop = "message_stop";
  else if (event.type === "message_delta") {
    readUsage(event.usage, reading);
    reading.counted = reading.tokens !== null && isObject(event.usage);
    reading.ending ??= endingOfStop(asString(asObject(event.delta).stop_reason));
  } else if (Array.isArray(event.content)) {
    for (const block of event.content) readBlock(asObject(block), reading);
    readUsage(event.usage, reading);
    reading.counted = true;
    reading.stop = asString(event.stop_reason) || "unknown";
    reading.ending = endingOfStop(reading.stop);
  }
}

function readBlock(block: JsonObject, reading: Reading): void {
  const type = asString(block.type);
  if (type.includes("thinking")) reading.thought = true;
  else if (type.endsWith("tool_use") || asString(block.text).trim()) reading.answered = true;
}

/** Counts are running totals, and a later event may leave some out. */
function readUsage(usage: unknown, reading: Reading): void {
  if (!isObject(usage)) return;
  const before = reading.tokens ?? NO_TOKENS;
  const uncached = asCount(usage.input_tokens) || before.input - before.cacheRead - before.cacheWrite;
  const cacheRead = asCount(usage.cache_read_input_tokens) || before.cacheRead;
  const cacheWrite = asCount(usage.cache_creation_input_tokens) || before.cacheWrite;
  reading.tokens = {
    input: uncached + cacheRead + cacheWrite,
    cacheRead,
    cacheWrite,
    cacheWriteHour:
      asCount(asObject(usage.cache_creation).ephemeral_1h_input_tokens) || before.cacheWriteHour,
    output: asCount(usage.output_tokens) || before.output,
  };
}
