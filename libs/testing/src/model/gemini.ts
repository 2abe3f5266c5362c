import { asObject, asString, type JsonObject } from "@benchgate/kit";
import {
  dataEvent,
  newId,
  objectsOf,
  pieces,
  textOf,
  turn,
  type Answer,
  type HttpError,
  type Protocol,
} from "./protocol.js";
import type { ScriptedTurn } from "./script.js";

const STATUS_NAMES: Record<number, string> = {
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  503: "UNAVAILABLE",
  504: "DEADLINE_EXCEEDED",
};
const FINISH_REASONS = { end: "STOP", "cut-off": "MAX_TOKENS", refused: "SAFETY" };
const RPC = "type.googleapis.com/google.rpc";

export const geminiContent: Protocol = {
  api: "gemini",
  toolCallPrefix: "call_",
  read: (body, path) => ({
    model: /\/models\/(.+):/.exec(path)?.[1] ?? "",
    stream: path.endsWith(":streamGenerateContent"),
    system: textOf(asObject(body.systemInstruction).parts),
    turns: objectsOf(body.contents).map(readTurn),
    tools: objectsOf(body.tools).flatMap(({ functionDeclarations, ...hosted }) => [
      ...objectsOf(functionDeclarations).map(({ name }) => asString(name)),
      ...Object.keys(hosted),
    ]),
  }),
  whole(answer, { model }) {
    const parts = partsOf(answer, (text) => (text ? [text] : []));
    return { ...last(answer, parts), modelVersion: model, responseId: newId("") };
  },
  events(answer, { model }) {
    const parts = partsOf(answer, pieces);
    const { inputTokens } = answer.usage;
    const early = parts.slice(0, -1).map((part) => ({
      candidates: [{ content: { parts: [part], role: "model" }, index: 0 }],
      usageMetadata: { promptTokenCount: inputTokens, totalTokenCount: inputTokens },
    }));
    const responseId = newId("");
    return [...early, last(answer, parts.slice(-1))].map((chunk) =>
      dataEvent({ ...chunk, modelVersion: model, responseId }).replaceAll("\n", "\r\n"),
    );
  },
  // Google writes the error as bare JSON, outside any event.
  errorEvent: JSON.stringify(error(503, "The model is overloaded.").body),
  error: (status, message, retryAfterSec) =>
    retryAfterSec === undefined
      ? error(status, message)
      : error(status, message, { "@type": `${RPC}.RetryInfo`, retryDelay: `${retryAfterSec}s` }),
  badKey: error(400, "API key not valid. Please pass a valid API key.", {
    "@type": `${RPC}.ErrorInfo`,
    reason: "API_KEY_INVALID",
    domain: "googleapis.com",
  }),
  noBalance: error(429, "Your prepayment credits are depleted."),
};

function readTurn({ role, parts }: JsonObject): ScriptedTurn {
  const all = objectsOf(parts);
  const under = (key: string): JsonObject[] => objectsOf(all.map((part) => part[key]));
  return turn(role, {
    text: textOf(all.filter((part) => part.thought !== true)),
    toolCalls: under("functionCall").map(({ id, name, args }) => ({
      id: asString(id ?? name),
      name: asString(name),
      input: asObject(args),
    })),
    toolResults: under("functionResponse").map(({ id, name, response }) => {
      const { output } = asObject(response);
      return {
        id: asString(id ?? name),
        text: typeof output === "string" ? output : JSON.stringify(response ?? {}),
      };
    }),
  });
}

function partsOf({ thinking, text, toolCalls }: Answer, split: (text: string) => string[]): JsonObject[] {
  return [
    ...split(thinking).map((piece) => ({ text: piece, thought: true })),
    ...split(text).map((piece) => ({ text: piece })),
    ...toolCalls.map(({ id, name, input }, index) => ({
      functionCall: { id, name, args: input },
      ...(index === 0 && { thoughtSignature: "c2NyaXB0ZWQ=" }),
    })),
  ];
}

/** Google leaves out empty lists and counts of 0, and a blocked candidate's content. */
function last({ stop, usage }: Answer, parts: JsonObject[]): JsonObject {
  const nothing = stop === "refused" ? undefined : { role: "model" };
  const content = parts.length > 0 ? { parts, role: "model" } : nothing;
  const counts = Object.entries({
    promptTokenCount: usage.inputTokens,
    cachedContentTokenCount: usage.cacheReadTokens,
    candidatesTokenCount: usage.outputTokens - usage.thinkingTokens,
    thoughtsTokenCount: usage.thinkingTokens,
    totalTokenCount: usage.inputTokens + usage.outputTokens,
  });
  return {
    candidates: [{ content, finishReason: FINISH_REASONS[stop], index: 0 }],
    usageMetadata: Object.fromEntries(counts.filter(([, count]) => count > 0)),
  };
}

function error(status: number, message: string, detail?: JsonObject): HttpError {
  const name = STATUS_NAMES[status] ?? (status < 500 ? "INVALID_ARGUMENT" : "INTERNAL");
  return { status, body: { error: { code: status, message, status: name, details: detail && [detail] } } };
}
