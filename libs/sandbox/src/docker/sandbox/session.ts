import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type Docker from "dockerode";
import { unless } from "../../shared/index.js";
import { Refusal, unreachable } from "../engine/errors.js";
import type { Container } from "./container.js";

export type OnOutput = (chunk: Buffer, stream: "stdout" | "stderr") => void;

const HEADER_BYTES = 8;
/** How many times `pingMs` a stream may go on for after its command has ended. */
const DRAIN_ROUNDS = 15;

/** One exec of the engine, attached. The stream's end and the exit code arrive separately, and either may never come. */
export class Session {
  private broken = false;
  private chunks = 0;
  private readonly closing = new AbortController();

  private constructor(
    private readonly container: Container,
    private readonly task: string,
    private readonly exec: Docker.Exec,
    readonly socket: Duplex,
    onOutput: OnOutput,
  ) {
    const frames = new FrameReader(onOutput);
    const close = (): void => {
      if (!this.closing.signal.aborted) this.broken = frames.midway;
      this.closing.abort();
    };
    socket.on("data", (chunk: Buffer) => {
      this.chunks += 1;
      frames.push(chunk);
    });
    socket.on("end", close).on("error", close).on("close", close);
  }

  static async open(
    container: Container,
    task: string,
    options: Docker.ExecCreateOptions,
    onOutput: OnOutput,
  ): Promise<Session> {
    return container.engine.call(task, async ({ abortSignal }) => {
      const request = { ...options, AttachStdout: true, AttachStderr: true, abortSignal };
      const exec = await container.api.exec(request);
      // The hijacked socket carries stdin anyway. With `stdin: true`, a refused request would stay open.
      const socket = await exec.start({ hijack: true, abortSignal });
      return new Session(container, task, exec, socket, onOutput);
    });
  }

  /** Null while the command runs. `Running` is false before the start too, when there is no code yet. */
  async exitCode(): Promise<number | null> {
    const { Running, ExitCode } = await this.container.engine.call(this.task, ({ abortSignal }) =>
      this.exec.inspect({ abortSignal }),
    );
    return Running ? null : ExitCode;
  }

  /** The exit code, once all output is in. Null if `stop` aborts while the command still runs. */
  async finish(stop: AbortSignal): Promise<number | null> {
    const { timeouts } = this.container.engine;
    let waited = 0;
    for (;;) {
      await pause(timeouts.pingMs, this.closing.signal, stop);
      const closed = this.closing.signal.aborted;
      const code = await this.exitCode();
      if (code !== null) {
        await this.drain();
        if (this.broken) throw this.lost("the command's output broke off");
        return code;
      }
      if (stop.aborted) return null;
      if (!closed) continue;
      if (waited > timeouts.silenceMs) throw this.lost("the command's output ended, but no exit code came");
      const delay = Math.min(waited + 1, 200);
      await pause(delay, stop);
      waited += delay;
    }
  }

  /** Waits for the stream's end, or until nothing has come for `pingMs`. */
  async drain(): Promise<void> {
    const { signal } = this.closing;
    for (let round = 0, seen = -1; !signal.aborted && seen !== this.chunks && round < DRAIN_ROUNDS; round++) {
      seen = this.chunks;
      await pause(this.container.engine.timeouts.pingMs, signal);
    }
  }

  close(): void {
    this.socket.destroy();
  }

  private lost(why: string): Error {
    return unreachable(this.container.engine.endpoint.address, this.task, why);
  }
}

/** Ends early when a signal aborts. */
export async function pause(ms: number, ...signals: AbortSignal[]): Promise<void> {
  await sleep(ms, undefined, { signal: AbortSignal.any(signals) }).catch(() => undefined);
}

/** The engine did its part, but a command of our own failed in the sandbox, whose programs an agent may have changed. */
export class HelperFailure extends Refusal {
  constructor(
    task: string,
    said: string,
    /** Null if it did not end. */
    readonly exitCode: number | null,
  ) {
    super(task, said);
  }
}

/** Runs a short command of our own, and returns the end of its stdout. Any exit code but 0 is a `HelperFailure`. */
export async function runAsRoot(
  container: Container,
  task: string,
  command: string[],
  onStdout?: (chunk: Buffer) => void,
): Promise<string> {
  const output = { stdout: "", stderr: "" };
  const options = { Cmd: command, User: "0:0", WorkingDir: "/" };
  const session = await Session.open(container, task, options, (chunk, stream) => {
    output[stream] = (output[stream] + chunk.toString()).slice(-4096);
    if (stream === "stdout") onStdout?.(chunk);
  });
  try {
    const code = await session.finish(AbortSignal.timeout(2 * container.engine.timeouts.silenceMs));
    if (code === 0) return output.stdout;
    const ending = code === null ? "it did not end" : `exit code ${code}`;
    throw new HelperFailure(task, `${ending} ${output.stderr}${output.stdout}`, code);
  } finally {
    session.close();
  }
}

/** Resolves to null after a `HelperFailure`. */
export function unlessHelperFails<T>(work: Promise<T>): Promise<T | null> {
  return unless(work, (error) => error instanceof HelperFailure);
}

/** Splits the engine's stream: each frame has a byte for its stream, then its length. */
export class FrameReader {
  private header = Buffer.alloc(0);
  private left = 0;
  private stream: "stdout" | "stderr" = "stdout";

  constructor(private readonly onOutput: OnOutput) {}

  get midway(): boolean {
    return this.left > 0 || this.header.length > 0;
  }

  push(chunk: Buffer): void {
    for (let at = 0; at < chunk.length;) {
      const part = chunk.subarray(at, at + (this.left || HEADER_BYTES - this.header.length));
      at += part.length;
      if (this.left > 0) {
        this.left -= part.length;
        this.onOutput(part, this.stream);
        continue;
      }
      this.header = Buffer.concat([this.header, part]);
      if (this.header.length < HEADER_BYTES) return;
      this.stream = this.header[0] === 1 ? "stdout" : "stderr";
      this.left = this.header.readUInt32BE(4);
      this.header = Buffer.alloc(0);
    }
  }
}
