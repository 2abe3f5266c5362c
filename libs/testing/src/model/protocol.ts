import { randomBytes } from "node:crypto";
import { asString, isObject, type JsonObject } from "@benchgate/kit";
import type { ModelApi } from "@benchgate/registry";
import type {
  ScriptedReply,
  ScriptedRequest,
  ScriptedToolCall,
  ScriptedTurn,
  ScriptedUsage,
} from "./script.js";

/** A reply with nothing left out. */
export interface Answer extends Required<Pick<ScriptedReply, "text" | "thinking" | "stop">> {
  toolCalls: Required<ScriptedToolCall>[];
  usage: ScriptedUsage;
}

export interface HttpError {
  status: number;
  body: JsonObject;
}

/** One API's wire format. */
export interface Protocol {
  api: ModelApi;
  toolCallPrefix: string;
  read(
    body: JsonObject,
    path: string,
  ): Pick<ScriptedRequest, "model" | "stream" | "system" | "turns" | "tools">;
  whole(answer: Answer, request: ScriptedRequest): JsonObject;
  /** Server-sent events, ready to write. */
  events(answer: Answer, request: ScriptedRequest): string[];
  errorEvent: string;
  error(status: number, message: string, retryAfterSec?: number): HttpError;
  badKey: HttpError;
  noBalance: HttpError;
}

export const objectsOf = (value: unknown): JsonObject[] =>
  Array.isArray(value) ? value.filter(isObject) : [];

export const joinLines = (texts: string[]): string => texts.filter(Boolean).join("\n");

/** Every API takes content as a string or as a list of parts, of which some have `text`. */
export function textOf(content: unknown): string {
  return asString(content) || joinLines(objectsOf(content).map((part) => asString(part.text)));
}

export function turn(role: unknown, parts: Partial<Omit<ScriptedTurn, "role">>): ScriptedTurn {
  const speaker = role === "assistant" || role === "model" ? "assistant" : "user";
  return { role: speaker, text: "", toolCalls: [], toolResults: [], ...parts };
}

export const isSystem = ({ role }: JsonObject): boolean => role === "system" || role === "developer";

/** The system prompt, and the messages that add to it. */
export function systemOf(prompt: unknown, messages: JsonObject[]): string {
  return joinLines([textOf(prompt), ...messages.filter(isSystem).map(({ content }) => textOf(content))]);
}

/** What Anthropic's Messages and OpenAI's Chat Completions have in common. */
export function readMessages(
  body: JsonObject,
  readTurn: (message: JsonObject) => ScriptedTurn,
): Omit<ReturnType<Protocol["read"]>, "tools"> {
  const messages = objectsOf(body.messages);
  return {
    model: asString(body.model),
    stream: body.stream === true,
    system: systemOf(body.system, messages),
    turns: messages.filter((message) => !isSystem(message)).map(readTurn),
  };
}

export const newId = (prefix: string): string => prefix + randomBytes(12).toString("hex");

/** Splits text as a stream would, between characters. Empty text has no pieces. */
export const pieces = (text: string): string[] => text.match(/.{1,32}/gsu) ?? [];

export const argumentsOf = ({ input }: ScriptedToolCall): string =>
  typeof input === "string" ? input : JSON.stringify(input);

export const dataEvent = (data: JsonObject): string => `data: ${JSON.stringify(data)}\n\n`;
export const namedEvent = (type: string, data: JsonObject = {}): string =>
  `event: ${type}\n${dataEvent({ type, ...data })}`;
