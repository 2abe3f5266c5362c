/** Follows one stream of a command through its file in the sandbox, up to the mark that ends it. */
export class SpoolReader {
  /** How much of the file has been read. */
  offset = 0;
  ended = false;
  /** What may be the start of the mark. */
  private held: Buffer = Buffer.alloc(0);

  constructor(private readonly mark: Buffer) {}

  /** Takes the file's next bytes, and gives those that are the command's output. */
  take(piece: Buffer): Buffer {
    this.offset += piece.length;
    if (this.ended) return Buffer.alloc(0);
    const bytes = Buffer.concat([this.held, piece]);
    let end = bytes.indexOf(this.mark);
    this.ended = end !== -1;
    if (!this.ended) {
      end = Math.max(0, bytes.length - this.mark.length + 1);
      while (!bytes.subarray(end).equals(this.mark.subarray(0, bytes.length - end))) end += 1;
    }
    this.held = bytes.subarray(end);
    return bytes.subarray(0, end);
  }
}
