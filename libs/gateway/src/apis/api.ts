import type { IncomingHttpHeaders } from "node:http";
import { isObject, type JsonObject } from "@benchgate/kit";
import type { Credential, ModelEnding } from "@benchgate/registry";

export interface Tokens {
  /** Cache reads and writes included. */
  input: number;
  cacheRead: number;
  /** Those kept for an hour included. */
  cacheWrite: number;
  cacheWriteHour: number;
  output: number;
}

export const NO_TOKENS: Tokens = { input: 0, cacheRead: 0, cacheWrite: 0, cacheWriteHour: 0, output: 0 };

/** What a reply has shown so far. */
export interface Reading {
  tokens: Tokens | null;
  /** Whether `tokens` is the last word, and not a count along the way. */
  counted: boolean;
  thought: boolean;
  /** It holds text or a tool call. */
  answered: boolean;
  /** Why the model stopped. Null until it has. */
  stop: string | null;
  /** Set if it stopped before it had finished. */
  ending: ModelEnding | null;
  error: JsonObject | null;
}

/** A request to one of the API's inference paths. */
export interface Call {
  model: string;
  /** Further models that the request names. */
  otherModels: unknown[];
  streams: boolean;
  /** It only counts tokens. */
  free: boolean;
  /** For each of `answers`. 0 if the request sets no limit. */
  maxOutput: number;
  answers: number;
  /** Takes in one event of a stream, or a whole reply. */
  read(event: JsonObject, reading: Reading): void;
}

/** What differs between the providers' APIs. */
export interface Api {
  /** The request headers and query parameters that are its own. */
  headers: RegExp;
  parameters: readonly string[];
  /** Null for a path that is not served. The function may add to the body what metering needs. */
  route(path: string): ((body: JsonObject) => Call) | null;
  /** Names the first thing in a request through which the provider could reach the web. */
  webUse(body: JsonObject): string | undefined;
  /** The same request, with one message of the user for its whole conversation. */
  withPrompt(body: JsonObject, prompt: string): JsonObject;
  authorize(credential: Credential, headers: IncomingHttpHeaders): IncomingHttpHeaders;
  errorBody(status: number, message: string): JsonObject;
}

/** Every object in a value, except under the keys in `skip`. */
export function objectsIn(
  value: unknown,
  skip: readonly string[] = [],
  found: JsonObject[] = [],
): JsonObject[] {
  if (Array.isArray(value)) {
    for (const item of value) objectsIn(item, skip, found);
  } else if (isObject(value)) {
    found.push(value);
    for (const key in value) if (!skip.includes(key)) objectsIn(value[key], skip, found);
  }
  return found;
}
