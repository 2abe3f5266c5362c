import { StringDecoder } from "node:string_decoder";
import { asArray, asObject, isObject, tryParseJson, type JsonObject } from "@benchgate/kit";
import { createParser } from "eventsource-parser";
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
  readonly #events = createParser({
    onEvent: ({ data }) => this.#take(data),
    onError: ({ field, value = "" }) => {
      // llama.cpp's own field.
      if (field === "error") this.reading.error ??= errorOf(tryParseJson(value) ?? value);
    },
  });
  /** Of a reply that is not a stream. */
  #body = "";
  /** The characters that have come since the last event. */
  #unread = 0;

  constructor(
    private readonly call: Call,
    private readonly isEventStream: boolean,
  ) {}

  push(chunk: Buffer): void {
    this.bytes += chunk.length;
    const text = this.#decoder.write(chunk);
    this.#unread += text.length;
    if (!this.isEventStream) {
      this.#body = this.#unread > MAX_CHARACTERS ? "" : this.#body + text;
      return;
    }
    this.#events.feed(text);
    // The parser's own limit would also drop the events that follow in the same chunk.
    if (this.#unread > MAX_CHARACTERS) {
      this.#events.reset();
      this.#unread = 0;
    }
  }

  /** The reply has come in full. */
  end(): void {
    if (this.isEventStream) this.#events.feed("\n\n");
    else if (this.#unread > MAX_CHARACTERS) Object.assign(this.reading, { answered: true, stop: "unknown" });
    else this.#take(this.#body);
  }

  #take(data: string): void {
    const { reading } = this;
    this.#unread = 0;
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
