const MASK = "[redacted]";
/** Local servers take a word such as "ollama" for a key. Masking that would garble the model's answers. */
const SHORTEST_IN_REPLIES = 12;
const SHORTEST_IN_ERRORS = 4;
const EMPTY = Buffer.alloc(0);

/** For a provider's error or header, where a key may be escaped or partly starred out. */
export function redact(source: string, key: string): string {
  if (key.length < SHORTEST_IN_ERRORS) return source;
  const escaped = JSON.stringify(key).slice(1, -1);
  return [escaped, key, encodeURIComponent(key)]
    .reduce((result, form) => result.replaceAll(form, MASK), source)
    .replace(/(?<![\w-])[\w-]+\*{4,}[\w-]*/g, MASK);
}

/** Masks a key in a stream. It holds back only an ending that could start the key, which no whole event has. */
export class StreamRedactor {
  readonly #key: Buffer | null;
  #held: Buffer = EMPTY;

  constructor(key: string) {
    this.#key = key.length < SHORTEST_IN_REPLIES ? null : Buffer.from(key);
  }

  push(chunk: Buffer): Buffer {
    const key = this.#key;
    if (!key) return chunk;
    let data = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk;
    if (data.includes(key))
      data = Buffer.from(data.toString("latin1").replaceAll(key.toString(), MASK), "latin1");
    const length = data.at(-1) === 0x0a ? 0 : overlap(data, key);
    this.#held = length > 0 ? data.subarray(-length) : EMPTY;
    return length > 0 ? data.subarray(0, -length) : data;
  }

  rest(): Buffer {
    return this.#held;
  }
}

function overlap(data: Buffer, key: Buffer): number {
  let length = Math.min(data.length, key.length - 1);
  while (length > 0 && key.compare(data, data.length - length, data.length, 0, length) !== 0) length--;
  return length;
}
