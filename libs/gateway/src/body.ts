import type { IncomingMessage } from "node:http";
import { runInNewContext } from "node:vm";
import { brotliDecompressSync, gunzipSync, inflateSync } from "node:zlib";
import { isObject, tryParseJson, type JsonObject } from "@benchgate/kit";

const MAX_MIB = 32;
const MAX_BYTES = MAX_MIB * 2 ** 20;
const ZSTD_TIMEOUT_MS = 5000;

type Unpack = (data: Buffer, options: { maxOutputLength: number }) => Buffer;

const UNPACKERS = new Map<string, Unpack>([
  ["identity", (data) => data],
  ["gzip", gunzipSync],
  ["deflate", inflateSync],
  ["br", brotliDecompressSync],
]);

/** A request that the gateway does not pass on. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** The model that it was for, if it got as far as naming one. */
    readonly model?: string,
  ) {
    super(message);
  }
}

/** `hold` is told of the memory that the body takes, and says whether there is room for it. */
export async function readBody(
  request: IncomingMessage,
  hold: (bytes: number) => boolean,
): Promise<JsonObject> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  let fits = true;
  // Reading on past the limit lets the client finish sending, and so hear why it was refused.
  for await (const chunk of request as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    fits &&= bytes <= MAX_BYTES && hold(chunk.length);
    if (fits) chunks.push(chunk);
  }
  if (bytes > MAX_BYTES) throw new Refusal(413, `The body is over ${MAX_MIB} MiB.`);
  const encoding = request.headers["content-encoding"]?.toLowerCase() ?? "identity";
  const data = fits ? decode(Buffer.concat(chunks), encoding, await unpackerOf(encoding)) : null;
  if (!data || !hold(data.length - bytes))
    throw new Refusal(429, "This trial has too much in flight at once.");
  const body = tryParseJson(data.toString());
  if (!isObject(body)) throw new Refusal(400, "The body is not a JSON object.");
  return body;
}

/** Synchronous, so that only one body at a time is unpacked but not yet counted. */
function decode(data: Buffer, encoding: string, unpack: Unpack): Buffer {
  try {
    return unpack(data, { maxOutputLength: MAX_BYTES });
  } catch {
    throw new Refusal(400, `The body is not valid ${encoding}, or unpacks to over ${MAX_MIB} MiB.`);
  }
}

async function unpackerOf(encoding: string): Promise<Unpack> {
  const unpack = UNPACKERS.get(encoding);
  if (unpack) return unpack;
  if (encoding !== "zstd") throw new Refusal(415, "The body's encoding must be gzip, deflate, br or zstd.");
  const { decompress } = await import("fzstd");
  return (data, { maxOutputLength }) => {
    // Given a buffer, fzstd allocates nothing that a frame asks for. It does not stop at the buffer's end, though.
    const output = Buffer.alloc(maxOutputLength + 1);
    runInNewContext("unpack()", { unpack: () => decompress(data, output) }, { timeout: ZSTD_TIMEOUT_MS });
    // JSON holds no zero byte, so the first one marks the end.
    const end = output.indexOf(0);
    if (end < 0) throw new RangeError("Too large");
    return output.subarray(0, end);
  };
}
