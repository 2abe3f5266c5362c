import { StringDecoder } from "node:string_decoder";
import { asObject, isObject, asArray, tryParseJson, type JsonObject } from "@benchgate/kit";
import type { Call, Reading } from "./apis/api.js";

/** Of one event, or of a reply that is not a stream. A longer one is passed on unread. */
const MAX_CHARACTERS = 16 * 2 ** 20;

/** Reads a reply as it passes, keeping no more than its current event. */
export class Meter {
  readonly reading: Reading = {
    tokens: null,
    counted: false,
    thought: false,
    answered: false,
    stop: null,
    ending: null,
    error: null,
  };
  bytes = 0;
  readonly #decoder = new StringDecoder();
  #pending = "";
  #data = "";
  #overflowed = false;

  constructor(
    private readonly call: Call,
    private readonly isEventStream: boolean,
  ) {}

  push(chunk: Buffer): void {
    this.bytes += chunk.length;
    const text = this.#decoder.write(chunk);
    let start = 0;
    for (let end; this.isEventStream && (end = text.indexOf("\n", start)) >= 0; start = end + 1) {
      this.#line(this.#pending + text.slice(start, end));
      this.#pending = "";
    }
    this.#pending += text.slice(start);
    if (this.#pending.length + this.#data.length > MAX_CHARACTERS) {
      this.#pending = this.#data = "";
      this.#overflowed = true;
    }
  }

  /** The reply has come in full. */
  end(): void {
    if (this.isEventStream) {
      this.#line(this.#pending);
      this.#line("");
    } else if (this.#overflowed) {
      Object.assign(this.reading, { answered: true, stop: "unknown" });
    } else {
      this.#take(this.#pending);
    }
  }

  #line(line: string): void {
    if (line.startsWith("data:")) {
      this.#data += line.slice("data:".length);
    } else if (line.startsWith("error:")) {
      // llama.cpp's own field.
      const error = line.slice("error:".length);
      this.reading.error ??= errorOf(tryParseJson(error) ?? error);
    } else if (this.#data && (line === "" || line === "\r")) {
      this.#take(this.#data);
      this.#data = "";
    }
  }

  #take(data: string): void {
    const { reading } = this;
    if (data.trim() === "[DONE]") {
      reading.stop ??= "unknown";
      reading.counted = true;
      return;
    }
    for (const event of asArray(tryParseJson(data)).map(asObject)) {
      // vLLM and SGLang may send the error's fields with nothing around them.
      if (event.error || event.object === "error") reading.error ??= errorOf(event.error ?? event);
      this.call.read(event, reading);
    }
  }
}

function errorOf(error: unknown): JsonObject {
  return isObject(error) ? error : { message: error };
}
