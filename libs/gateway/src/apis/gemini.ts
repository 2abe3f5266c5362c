import { asArray, asCount, asObject, asString, isObject, type JsonObject } from "@benchgate/kit";
import { endingOfStop } from "@benchgate/registry";
import { NO_TOKENS, objectsIn, type Api, type Reading } from "./api.js";

const PATH = /^\/v1(?:beta|alpha)?\/models\/([\w.-]+):(generateContent|streamGenerateContent|countTokens)$/;
const STATUSES: Record<number, string> = {
  401: "UNAUTHENTICATED",
  402: "FAILED_PRECONDITION",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
};

/** The API takes every field in camel case and in snake case. */
function valuesOf(objects: unknown[], name: string): unknown[] {
  const snake = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return objects.flatMap((object) => [
    ...asArray(asObject(object)[name]),
    ...asArray(asObject(object)[snake]),
  ]);
}

/** `countTokens` may wrap a whole request. */
function requestsIn(body: JsonObject): unknown[] {
  return [body, ...valuesOf([body], "generateContentRequest")];
}

export const gemini: Api = {
  headers: /^x-goog-api-client$/,
  parameters: ["alt"],

  route(path) {
    const [, model, method] = PATH.exec(path) ?? [];
    if (!model) return null;
    return (body) => {
      const configs = valuesOf([body], "generationConfig");
      return {
        model,
        otherModels: valuesOf(requestsIn(body), "model").map((name) =>
          asString(name).replace(/^models\//, ""),
        ),
        streams: method === "streamGenerateContent",
        free: method === "countTokens",
        maxOutput: Math.max(0, ...valuesOf(configs, "maxOutputTokens").map(asCount)),
        answers: Math.max(1, ...valuesOf(configs, "candidateCount").map(asCount)),
        read,
      };
    };
  },

  webUse(body) {
    const kinds = valuesOf(requestsIn(body), "tools").flatMap((tool) => Object.keys(asObject(tool)));
    const hosted = kinds.find((kind) => !/^function_?declarations$/i.test(kind));
    if (hosted) return `the hosted tool ${hosted}`;
    const parts = objectsIn(body, ["tools", "args", "response", "generationConfig", "generation_config"]);
    return valuesOf(parts, "fileData").length > 0 ? "a file given by URL" : undefined;
  },

  withPrompt: (body, prompt) => ({ ...body, contents: [{ role: "user", parts: [{ text: prompt }] }] }),

  authorize: ({ value }) => ({ "x-goog-api-key": value }),

  errorBody: (code, message) => ({
    error: { code, message, status: STATUSES[code] ?? (code < 500 ? "INVALID_ARGUMENT" : "UNAVAILABLE") },
  }),
};

function read(event: JsonObject, reading: Reading): void {
  for (const candidate of asArray(event.candidates).map(asObject)) {
    for (const part of asArray(asObject(candidate.content).parts).map(asObject)) {
      if (part.thought) reading.thought = true;
      else if (asString(part.text).trim() || part.functionCall || part.inlineData) reading.answered = true;
    }
    reading.stop = asString(candidate.finishReason) || reading.stop;
  }
  const blocked = asString(asObject(event.promptFeedback).blockReason);
  reading.stop = blocked || reading.stop;
  reading.ending ??= blocked ? "model-refused" : endingOfStop(reading.stop ?? "");

  const usage = event.usageMetadata;
  if (!isObject(usage) || usage.promptTokenCount === undefined) return;
  reading.tokens = {
    ...NO_TOKENS,
    input: asCount(usage.promptTokenCount) + asCount(usage.toolUsePromptTokenCount),
    cacheRead: asCount(usage.cachedContentTokenCount),
    output: asCount(usage.candidatesTokenCount) + asCount(usage.thoughtsTokenCount),
  };
  reading.counted = reading.stop !== null;
}
