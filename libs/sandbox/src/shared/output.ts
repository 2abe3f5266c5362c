import type { ExecRequest, ExecResult } from "@benchgate/registry";

const DEFAULT_MAX_BYTES = 1024 * 1024;

/** Passes a command's output to `onOutput`, and keeps the end of each stream for the result. */
export class OutputCollector {
  private readonly tails: Record<"stdout" | "stderr", Tail>;

  /** An error that `onOutput` throws aborts `failure`, if there is one. */
  constructor(
    private readonly request: Pick<ExecRequest, "onOutput" | "maxOutputBytes">,
    private readonly failure?: AbortController,
  ) {
    const limit = request.maxOutputBytes ?? DEFAULT_MAX_BYTES;
    this.tails = { stdout: new Tail(limit), stderr: new Tail(limit) };
  }

  push(chunk: Buffer, stream: "stdout" | "stderr"): void {
    if (chunk.length === 0) return;
    this.tails[stream].push(chunk);
    try {
      this.request.onOutput?.(chunk, stream);
    } catch (error) {
      if (!this.failure) throw error;
      this.failure.abort(error);
    }
  }

  /** The whole result of the command. With no exit code, it timed out. */
  ended(exitCode: number | null, outOfMemory = false): ExecResult {
    return { exitCode, ...this.result(), timedOut: exitCode === null, outOfMemory };
  }

  result(): Pick<ExecResult, "stdout" | "stderr" | "truncated"> {
    const { stdout, stderr } = this.tails;
    return { stdout: stdout.text(), stderr: stderr.text(), truncated: stdout.truncated || stderr.truncated };
  }
}

class Tail {
  private chunks: Buffer[] = [];
  private held = 0;
  private seen = 0;

  constructor(private readonly limit: number) {}

  get truncated(): boolean {
    return this.seen > this.limit;
  }

  push(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.held += chunk.length;
    this.seen += chunk.length;
    if (this.held <= 2 * this.limit) return;
    this.chunks = [this.bytes()];
    this.held = this.limit;
  }

  text(): string {
    const bytes = this.bytes();
    let start = 0;
    // The cut may have gone through a character, whose later bytes all look like 10xxxxxx.
    while (this.truncated && start < 3 && ((bytes[start] ?? 0) & 0xc0) === 0x80) start += 1;
    return bytes.toString("utf8", start);
  }

  private bytes(): Buffer {
    return Buffer.concat(this.chunks).subarray(Math.max(0, this.held - this.limit));
  }
}
