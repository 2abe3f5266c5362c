const NEWLINE = 0x0a;

/** Splits a stream into lines. One of more than `maxBytes` is dropped, so that memory stays bounded. */
export class Lines {
  #pieces: Buffer[] = [];
  #bytes = 0;

  constructor(private readonly maxBytes = 16 * 1024 ** 2) {}

  /** The lines that this chunk ends. */
  take(chunk: Buffer): string[] {
    const lines: string[] = [];
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) !== -1; start = end + 1) {
      this.#keep(chunk.subarray(start, end));
      lines.push(...this.end());
    }
    this.#keep(chunk.subarray(start));
    return lines;
  }

  /** What has come since the last line, if anything. */
  end(): string[] {
    const line = Buffer.concat(this.#pieces).toString();
    this.#pieces = [];
    this.#bytes = 0;
    return line ? [line] : [];
  }

  #keep(piece: Buffer): void {
    this.#bytes += piece.length;
    if (this.#bytes > this.maxBytes) this.#pieces = [];
    else this.#pieces.push(piece);
  }
}
