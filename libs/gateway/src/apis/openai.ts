import {
  endingOfStop,
  count,
  fields,
  isFields,
  list,
  objectsIn,
  text,
  type Fields,
} from "@benchgate/registry";
import { NO_TOKENS, type Api, type Call, type Reading } from "./api.js";

const OFFLINE_TOOL = /^(function|custom|namespace|local_shell|apply_patch|tool_search|computer.*)$/;
/** These hold the client's own data, in any shape. */
const SCHEMAS = ["parameters", "schema", "output_schema", "metadata", "client_metadata"];

export const openai: Api = {
  headers:
    /^(openai-beta|originator|version|(session|conversation|thread)[-_]id|x-codex-.*|x-openai-(subagent|internal-codex-.*))$/,
  parameters: [],

  route(path) {
    if (path === "/v1/chat/completions") return chatCall;
    if (!/^\/v1\/responses(\/compact|\/input_tokens)?$/.test(path)) return null;
    return (body) => ({
      ...common(body),
      free: path.endsWith("/input_tokens"),
      maxOutput: count(body.max_output_tokens),
      answers: 1,
      read: readResponse,
    });
  },

  webUse(body) {
    const setting = ["web_search_options", "prompt"].find((name) => body[name]);
    if (setting) return setting;
    const objects = objectsIn(body, SCHEMAS);
    const tools = objects.flatMap((object) => list(object.tools)).map(fields);
    const hosted = tools.find((tool) => !runsOnClient(tool));
    if (hosted) return `the hosted tool ${text(hosted.type)}`;
    const urls = objects.flatMap((object) => [...list(object.image_url), ...list(object.file_url)]);
    const remote = urls.some((url) => !text(fields(url).url ?? url).startsWith("data:"));
    return remote ? "an image or a file given by URL" : undefined;
  },

  withPrompt(body, content) {
    const field = body.messages ? "messages" : "input";
    const system = list(body[field]).filter((item) => /^(system|developer)$/.test(text(fields(item).role)));
    return { ...body, [field]: [...system, { role: "user", content }] };
  },

  authorize: ({ value }) => (value ? { authorization: `Bearer ${value}` } : {}),

  errorBody: (status, message) => ({
    error: {
      message,
      type: status < 500 ? "invalid_request_error" : "server_error",
      param: null,
      code: null,
    },
  }),
};

function runsOnClient({ type, environment }: Fields): boolean {
  if (type === "shell") return (fields(environment).type ?? "local") === "local";
  return OFFLINE_TOOL.test(text(type) || "function");
}

function common(body: Fields): Pick<Call, "model" | "otherModels" | "streams"> {
  return {
    model: text(body.model),
    // Routers that speak this API take a list of models to fall back on.
    otherModels: [...list(body.models), ...list(body.tools).flatMap((tool) => list(fields(tool).model))],
    streams: body.stream === true,
  };
}

function chatCall(body: Fields): Call {
  if (body.stream === true) body.stream_options = { ...fields(body.stream_options), include_usage: true };
  return {
    ...common(body),
    free: false,
    maxOutput: Math.max(count(body.max_completion_tokens), count(body.max_tokens)),
    answers: count(body.n) || 1,
    read: readChat,
  };
}

function readChat(event: Fields, reading: Reading): void {
  for (const choice of list(event.choices).map(fields)) {
    const message = fields(choice.delta ?? choice.message);
    const calls = list(message.tool_calls ?? message.function_call);
    if (text(message.content).trim() || message.refusal || calls.length > 0) reading.answered = true;
    if (message.reasoning_content || message.reasoning) reading.thought = true;
    reading.stop = text(choice.finish_reason) || (choice.message ? "unknown" : reading.stop);
    reading.ending ??= message.refusal ? "model-refused" : endingOfStop(reading.stop ?? "");
    // The server gave up on the reply, as when it shuts down or a router loses its provider.
    if (reading.stop === "error" || reading.stop === "abort")
      reading.error ??= { message: `The reply ended with ${reading.stop}`, ...fields(choice.error) };
  }
  const { usage } = event;
  if (isFields(usage)) {
    readUsage(usage.prompt_tokens, usage.prompt_tokens_details, usage.completion_tokens, usage, reading);
  }
}

function readResponse(event: Fields, reading: Reading): void {
  const type = text(event.type);
  if (type.startsWith("response.reasoning")) reading.thought = true;
  else if (type.endsWith(".delta") && text(event.delta).trim()) reading.answered = true;
  if (event.item) readItem(fields(event.item), reading);
  if (type === "error") reading.error ??= event;

  const ends = /^response\.(completed|incomplete|failed)$/.test(type);
  if (!ends && !Array.isArray(event.output)) return;
  const { output, usage, status, error, incomplete_details: details } = ends ? fields(event.response) : event;
  for (const item of list(output)) readItem(fields(item), reading);
  if (type === "response.failed" || status === "failed") reading.error ??= fields(error);
  reading.stop = text(fields(details).reason) || text(status) || "completed";
  reading.ending ??= endingOfStop(reading.stop);
  if (isFields(usage)) {
    readUsage(usage.input_tokens, usage.input_tokens_details, usage.output_tokens, usage, reading);
  }
}

function readItem({ type, content }: Fields, reading: Reading): void {
  const says = (part: Fields): boolean => text(part.text ?? part.refusal).trim() !== "";
  if (list(content).some((part) => fields(part).refusal)) reading.ending ??= "model-refused";
  if (type === "reasoning") reading.thought = true;
  else if (type !== "message" || list(content).map(fields).some(says)) reading.answered = true;
}

function readUsage(input: unknown, details: unknown, output: unknown, usage: Fields, reading: Reading): void {
  reading.tokens = {
    ...NO_TOKENS,
    input: count(input),
    cacheRead: count(fields(details).cached_tokens),
    cacheWrite: count(fields(details).cache_write_tokens),
    // Some compatible servers count thinking only in the total.
    output: Math.max(count(output), count(usage.total_tokens) - count(input)),
  };
  reading.counted = reading.stop !== null;
}
