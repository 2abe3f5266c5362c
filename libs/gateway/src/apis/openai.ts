import { asArray, asCount, asObject, asString, isObject, type JsonObject } from "@benchgate/kit";
import { endingOfStop } from "@benchgate/registry";
import { NO_TOKENS, objectsIn, type Api, type Call, type Reading } from "./api.js";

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
      maxOutput: asCount(body.max_output_tokens),
      answers: 1,
      read: readResponse,
    });
  },

  webUse(body) {
    const setting = ["web_search_options", "prompt"].find((name) => body[name]);
    if (setting) return setting;
    const objects = objectsIn(body, SCHEMAS);
    const tools = objects.flatMap((object) => asArray(object.tools)).map(asObject);
    const hosted = tools.find((tool) => !runsOnClient(tool));
    if (hosted) return `the hosted tool ${asString(hosted.type)}`;
    const urls = objects.flatMap((object) => [...asArray(object.image_url), ...asArray(object.file_url)]);
    const remote = urls.some((url) => !asString(asObject(url).url ?? url).startsWith("data:"));
    return remote ? "an image or a file given by URL" : undefined;
  },

  withPrompt(body, content) {
    const field = body.messages ? "messages" : "input";
    const system = asArray(body[field]).filter((item) =>
      /^(system|developer)$/.test(asString(asObject(item).role)),
    );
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

function runsOnClient({ type, environment }: JsonObject): boolean {
  if (type === "shell") return (asObject(environment).type ?? "local") === "local";
  return OFFLINE_TOOL.test(asString(type) || "function");
}

function common(body: JsonObject): Pick<Call, "model" | "otherModels" | "streams"> {
  return {
    model: asString(body.model),
    // Routers that speak this API take a list of models to fall back on.
    otherModels: [
      ...asArray(body.models),
      ...asArray(body.tools).flatMap((tool) => asArray(asObject(tool).model)),
    ],
    streams: body.stream === true,
  };
}

function chatCall(body: JsonObject): Call {
  if (body.stream === true) body.stream_options = { ...asObject(body.stream_options), include_usage: true };
  return {
    ...common(body),
    free: false,
    maxOutput: Math.max(asCount(body.max_completion_tokens), asCount(body.max_tokens)),
    answers: asCount(body.n) || 1,
    read: readChat,
  };
}

function readChat(event: JsonObject, reading: Reading): void {
  for (const choice of asArray(event.choices).map(asObject)) {
    const message = asObject(choice.delta ?? choice.message);
    const calls = asArray(message.tool_calls ?? message.function_call);
    if (asString(message.content).trim() || message.refusal || calls.length > 0) reading.answered = true;
    if (message.reasoning_content || message.reasoning) reading.thought = true;
    reading.stop = asString(choice.finish_reason) || (choice.message ? "unknown" : reading.stop);
    reading.ending ??= message.refusal ? "model-refused" : endingOfStop(reading.stop ?? "");
    // The server gave up on the reply, as when it shuts down or a router loses its provider.
    if (reading.stop === "error" || reading.stop === "abort")
      reading.error ??= { message: `The reply ended with ${reading.stop}`, ...asObject(choice.error) };
  }
  readUsage(event.usage, "prompt_tokens", "completion_tokens", reading);
}

function readResponse(event: JsonObject, reading: Reading): void {
  const type = asString(event.type);
  if (type.startsWith("response.reasoning")) reading.thought = true;
  else if (type.endsWith(".delta") && asString(event.delta).trim()) reading.answered = true;
  if (event.item) readItem(asObject(event.item), reading);
  if (type === "error") reading.error ??= event;

  const ends = /^response\.(completed|incomplete|failed)$/.test(type);
  if (!ends && !Array.isArray(event.output)) return;
  const { output, usage, status, error, incomplete_details } = ends ? asObject(event.response) : event;
  for (const item of asArray(output)) readItem(asObject(item), reading);
  if (type === "response.failed" || status === "failed") reading.error ??= asObject(error);
  reading.stop = asString(asObject(incomplete_details).reason) || asString(status) || "completed";
  reading.ending ??= endingOfStop(reading.stop);
  readUsage(usage, "input_tokens", "output_tokens", reading);
}

function readItem({ type, content }: JsonObject, reading: Reading): void {
  const says = (part: JsonObject): boolean => asString(part.text ?? part.refusal).trim() !== "";
  if (asArray(content).some((part) => asObject(part).refusal)) reading.ending ??= "model-refused";
  if (type === "reasoning") reading.thought = true;
  else if (type !== "message" || asArray(content).map(asObject).some(says)) reading.answered = true;
}

/** The two APIs differ only in the names of the counts. */
function readUsage(usage: unknown, inputName: string, outputName: string, reading: Reading): void {
  if (!isObject(usage)) return;
  const input = asCount(usage[inputName]);
  const details = asObject(usage[`${inputName}_details`]);
  reading.tokens = {
    ...NO_TOKENS,
    input,
    cacheRead: asCount(details.cached_tokens),
    cacheWrite: asCount(details.cache_write_tokens),
    // Some compatible servers count thinking only in the total.
    output: Math.max(asCount(usage[outputName]), asCount(usage.total_tokens) - input),
  };
  reading.counted = reading.stop !== null;
}
