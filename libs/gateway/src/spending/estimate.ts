import { createHash } from "node:crypto";
import { asArray, asObject, asString, type JsonObject } from "@benchgate/kit";

/** For what a provider adds to a prompt, such as its instructions for tools. */
const PREAMBLE_TOKENS = 2000;
/** Images are billed by their scaled area, not by their bytes. */
const IMAGE_TOKENS = 8000;
const REMEMBERED = 16;

export interface InputEstimate {
  tokens: number;
  /** Tells the estimator what the provider counted. */
  learn(actual: number): void;
}

interface Piece {
  digest: string;
  tokens: number;
}

/**
 * Bounds a request's input from above. A token covers at least a byte, but that alone is about four times too
 * much, and would end a long conversation far short of its budget. So what an earlier request held too is
 * bounded by the provider's count for that request.
 */
export class InputEstimator {
  #counted: { model: string; digests: string[]; tokens: number }[] = [];

  estimate(model: string, body: JsonObject): InputEstimate {
    const pieces = Object.entries(body).flatMap(([key, value]) =>
      asArray(value).map((item) => pieceOf(key, item)),
    );
    const bounds = this.#counted
      .filter((earlier) => earlier.model === model)
      .map(({ digests, tokens }) => tokens + tokensBeyond(digests, pieces));
    return {
      tokens: PREAMBLE_TOKENS + Math.min(tokensBeyond([], pieces), ...bounds),
      learn: (tokens) => {
        const digests = pieces.map(({ digest }) => digest);
        this.#counted = [...this.#counted.slice(1 - REMEMBERED), { model, digests, tokens }];
      },
    };
  }
}

function pieceOf(key: string, item: unknown): Piece {
  const json = JSON.stringify(item);
  const digest = createHash("sha256").update(`${key}:`).update(json).digest("base64");
  return { digest, tokens: Buffer.byteLength(json) + imageCorrection(item) };
}

function imageCorrection(value: unknown): number {
  if (typeof value !== "object" || value === null) return 0;
  const object = asObject(value);
  const type = asString(object.media_type ?? object.mimeType ?? object.mime_type);
  const url = asString(asObject(object.image_url).url ?? object.image_url);
  if (type.startsWith("image/")) return IMAGE_TOKENS - asString(object.data).length;
  if (url) return IMAGE_TOKENS - url.length;
  return Object.values(value).reduce((sum: number, child) => sum + imageCorrection(child), 0);
}

function tokensBeyond(digests: string[], pieces: Piece[]): number {
  const left = new Map<string, number>();
  for (const digest of digests) left.set(digest, (left.get(digest) ?? 0) + 1);
  let sum = 0;
  for (const { digest, tokens } of pieces) {
    const times = left.get(digest) ?? 0;
    if (times > 0) left.set(digest, times - 1);
    else sum += tokens;
  }
  return sum;
}
