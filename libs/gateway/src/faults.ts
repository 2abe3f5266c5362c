import type { IncomingHttpHeaders } from "node:http";
import { asArray, asCount, asObject, asString, tryParseJson, type JsonObject } from "@benchgate/kit";
import { endingMark, endingOfError, isRateLimit, type ModelEnding } from "@benchgate/registry";
import { infrastructureError, type BenchgateError, type Note } from "@benchgate/task";
import type { Account } from "./credentials.js";
import { redact } from "./redact.js";
import type { Ending } from "./relay.js";

const BAD_KEY = /API_KEY_INVALID|API key not valid|API key expired/;
const NO_BALANCE =
  /insufficient_quota|billing_(error|hard_limit_reached|not_active|disabled)|credit balance is too low|credits are depleted|spend(ing)? (cap|limit)|specified (workspace )?API usage limits|insufficient (balance|credits)/i;
/** Gemini's quotas that no wait of minutes restores. */
const NO_QUOTA = /PerDay|limit: 0\b/;
const BAD_REQUEST = /invalid_request|bad_?request|invalid_argument/i;
/** The statuses by which a server turns down what a request holds. */
const REJECTIONS = [400, 413, 422];
const LONGEST_QUOTE = 400;

/** Something that went wrong at the provider, and who may be able to mend it. */
export interface Fault {
  error: BenchgateError;
  remedy: "retry" | "another-request" | "another-model" | "another-key" | "none";
  /** Set if the model could not or would not take the conversation. That is its result, and no error. */
  ending?: Note;
}

/** Explains one model's failures at one provider, in words that hold no key. */
export class Faults {
  constructor(
    private readonly account: Account,
    private readonly model: string,
  ) {}

  ofStatus(status: number, body: string): Fault {
    const { origin, endpointVariable } = this.account;
    const said = `${origin} answered ${status} for ${this.model}${this.#quote(body)}.`;
    if (status === 429 && NO_QUOTA.test(body)) return this.#noBalance(said);
    if (status === 402 || (status >= 400 && status < 500 && NO_BALANCE.test(body)))
      return this.#noBalance(said);
    if (status === 429 || (status === 413 && isRateLimit(body))) {
      return fault("rate-limited", `${said} Run again later, or with fewer trials at once.`, "retry");
    }
    // Local servers and routers report a full context with a 500 too.
    const ending = endingOfError(body);
    if (ending === "context-full" && (REJECTIONS.includes(status) || status === 500))
      return this.#rejected(said, ending);
    if (ending === "model-refused" && (REJECTIONS.includes(status) || status === 403))
      return this.#rejected(said, ending);
    if (status === 401 || status === 403 || (status === 400 && BAD_KEY.test(body))) {
      // A key that may not use one model may still use another.
      const remedy = status === 403 ? "another-model" : "another-key";
      return fault("credential-rejected", `${said} ${this.#keyFix()}`, remedy);
    }
    if (status === 404 || (status === 400 && body.includes("model_not_found"))) {
      const fix = `Check the model's name, and ${endpointVariable}.`;
      return fault("model-not-found", `${said} ${fix}`, "another-model");
    }
    if (status >= 500 || status === 408 || status === 409)
      return fault("provider-failed", `${said} Run again later.`, "retry");
    if (status < 400) {
      const fix = `Redirects are not followed: set ${endpointVariable} to the final address.`;
      return fault("provider-failed", `${said} ${fix}`, "another-model");
    }
    return this.#rejected(said, null);
  }

  /**
   * An error inside a reply whose status was 200, so the key and the model were accepted. If it blames the request,
   * and earlier ones were answered, the conversation is what has changed.
   */
  ofEvent(error: JsonObject, answeredBefore: boolean): Fault {
    const body = JSON.stringify({ error });
    const said = `${this.account.origin} sent an error in the reply of ${this.model}${this.#quote(body)}.`;
    if (NO_BALANCE.test(body)) return this.#noBalance(said);
    const ending = endingOfError(body);
    if (ending) return this.#rejected(said, ending);
    const codes = [error.code, error.status, error.type];
    const blamesRequest = codes.some(
      (code) => REJECTIONS.includes(asCount(code)) || BAD_REQUEST.test(asString(code)),
    );
    if (blamesRequest && !isRateLimit(body))
      return this.#rejected(said, answeredBefore ? "context-full" : null);
    return fault("stream-broken", `${said} Run the trial again.`, "retry");
  }

  unreachable(cause: string): Fault {
    const { origin, endpointVariable, value } = this.account;
    const message = `No answer from ${origin} (${redact(cause, value)}). Check the network, and ${endpointVariable}.`;
    return fault("provider-failed", message, "retry");
  }

  broken(ending: Ending, silenceMs: number): Fault {
    const how = {
      whole: "ended before the model had finished, or is not in the API's format",
      cut: "was cut off",
      silent: `was silent for ${silenceMs / 1000} s`,
    }[ending];
    const message = `The reply of ${this.model} from ${this.account.origin} ${how}. Run the trial again.`;
    return fault("stream-broken", message, "retry");
  }

  stopped(ending: ModelEnding, stop: string): Note {
    return endingMark(ending, this.model, `It ended with ${this.#shown(stop)}.`);
  }

  empty(stop: string): BenchgateError {
    const reason = this.#shown(stop);
    const message = `${this.model} gave no answer: its reply held no text and no tool call (it ended with ${reason}). That says nothing about the task. Run the trial again.`;
    return infrastructureError("empty-reply", message);
  }

  #shown(stop: string): string {
    return redact(stop, this.account.value).slice(0, LONGEST_QUOTE);
  }

  #rejected(said: string, ending: ModelEnding | null): Fault {
    const rejected = fault("request-refused", said, "another-request");
    return ending ? { ...rejected, ending: endingMark(ending, this.model, said) } : rejected;
  }

  #noBalance(said: string): Fault {
    const fix = `The account of ${this.account.variable} has no credit or quota left. Add some, or use another key.`;
    return fault("balance-empty", `${said} ${fix}`, "another-model");
  }

  #keyFix(): string {
    const { variable, value, alternatives } = this.account;
    if (!value) return "No key was sent. Set OPENAI_API_KEY.";
    const other = alternatives[0] ? ` ${alternatives[0]} is set too, and would then be used.` : "";
    return `The credential came from ${variable}. Replace it, or remove it with \`unset ${variable}\`.${other}`;
  }

  #quote(body: string): string {
    const { error, message } = errorDocument(body);
    const words = asString(asObject(error).message) || asString(error) || asString(message) || body;
    const line = redact(words, this.account.value)
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim();
    return line ? `: "${line.slice(0, LONGEST_QUOTE)}"` : "";
  }
}

function fault(kind: string, message: string, remedy: Fault["remedy"]): Fault {
  return { error: infrastructureError(kind, message), remedy };
}

/** Gemini wraps the errors of its streaming path in a list. */
function errorDocument(body: string): JsonObject {
  return asObject(asArray(tryParseJson(body))[0]);
}

/** How long the provider asks us to wait, if it does. */
export function askedDelayMs(headers: IncomingHttpHeaders, body: string): number | undefined {
  const after = asString(headers["retry-after"]);
  const details = asArray(asObject(errorDocument(body).error).details);
  const delays = [
    Number.parseFloat(asString(headers["retry-after-ms"])),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
    ...details.map((detail) => Number.parseFloat(asString(asObject(detail).retryDelay)) * 1000),
  ];
  return delays.find((delay) => delay >= 0);
}
