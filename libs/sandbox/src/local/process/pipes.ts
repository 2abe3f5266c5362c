import { type ChildProcessByStdio, spawn } from "node:child_process";
import { constants, fchmodSync, openSync, readSync } from "node:fs";
import { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import { infrastructureError } from "@benchgate/task";
import type { Host } from "../host/host.js";

/** Both ends, as file descriptors. */
type Pipe = Record<"read" | "write", number>;
export type Pipes = Record<"stdin" | "stdout" | "stderr", Pipe>;

const IDLE_MS = 2000;

/** A shell makes a pipe for each here-document. It keeps a set open until we ask for the next. */
const SCRIPT = `while :; do
exec 3<<END 4<<END 5<<END

END

END

END
echo
read -r next || exit
done`;

interface Maker {
  child: ChildProcessByStdio<Writable, Readable, null>;
  answers: AsyncIterator<unknown>;
}

/** Whether the stream keeps our process from exiting. */
function holdProcess(stream: Readable | Writable, hold: boolean): void {
  if (stream instanceof Socket) stream[hold ? "ref" : "unref"]();
}

/**
 * Node's "pipes" to a child are sockets, with which `echo > /dev/stderr` and `cat /dev/stdin` fail.
 * Node cannot make real ones, so one shell makes them and we open them through /proc.
 */
export class PipeSource {
  private maker: Maker | null = null;
  private queue: Promise<unknown> = Promise.resolve();
  private idle: NodeJS.Timeout | undefined;

  constructor(private readonly host: Host) {}

  take(): Promise<Pipes> {
    const taken = this.queue.then(() => this.next());
    this.queue = taken.catch(() => this.stop());
    return taken;
  }

  private async next(): Promise<Pipes> {
    clearTimeout(this.idle);
    const { child, answers } = (this.maker ??= this.start());
    holdProcess(child.stdout, true);
    const { done } = await answers.next();
    holdProcess(child.stdout, false);
    if (done) throw infrastructureError("sandbox-exec", `${this.host.programs.sh} ended while making pipes.`);
    const open = (fd: number): Pipe => {
      const path = `/proc/${String(child.pid)}/fd/${fd}`;
      const pipe = { read: openSync(path, constants.O_RDONLY), write: openSync(path, constants.O_WRONLY) };
      // Drops the here-document's newline, and lets any user of the sandbox open it again as /dev/stdout.
      readSync(pipe.read, Buffer.alloc(1));
      fchmodSync(pipe.read, 0o666);
      return pipe;
    };
    const pipes = { stdin: open(3), stdout: open(4), stderr: open(5) };
    child.stdin.write("\n");
    this.idle = setTimeout(() => this.stop(), IDLE_MS).unref();
    return pipes;
  }

  private start(): Maker {
    const child = spawn(this.host.programs.sh, ["-c", SCRIPT], {
      cwd: "/",
      env: {},
      stdio: ["pipe", "pipe", "ignore"],
      detached: true,
    });
    child.on("error", () => undefined).unref();
    child.stdin.on("error", () => undefined);
    holdProcess(child.stdin, false);
    return { child, answers: child.stdout[Symbol.asyncIterator]() };
  }

  private stop(): void {
    this.maker?.child.stdin.destroy();
    this.maker?.child.stdout.destroy();
    this.maker = null;
  }
}
