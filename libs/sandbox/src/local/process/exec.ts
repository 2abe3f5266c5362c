import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, readSync } from "node:fs";
import { Socket } from "node:net";
import { constants } from "node:os";
import { Readable } from "node:stream";
import type { ExecRequest, ExecResult } from "@benchgate/registry";
import { infrastructureError, tailOf } from "@benchgate/task";
import { anySignal, onTimeout, OutputCollector, sandboxGone } from "../../shared/index.js";
import { type Host, unlessCode } from "../host/host.js";
import { type Command, commandLine } from "./command-line.js";
import type { Init } from "./init.js";
import { killTree } from "./kill.js";
import type { Pipes, PipeSource } from "./pipes.js";

/** The most that a pipe can hold, unless the host's administrator raised it. */
const PIPE_BYTES = 1 << 20;

export interface ExecTarget {
  host: Host;
  init: Init;
  pipes: PipeSource;
}

/** The result of a command that was never started. */
export function notStarted(request: ExecRequest, why: string): ExecResult {
  const output = new OutputCollector(request);
  output.push(Buffer.from(`${why}\n`), "stderr");
  return output.ended(126);
}

/**
 * Reads a pipe. Calling the result takes what is still in it, and from then on discards: a server
 * that the command left must neither hold us up nor die of a closed pipe.
 */
function readPipe(fd: number, receive: (chunk: Buffer) => void): () => void {
  const socket = new Socket({ fd, readable: true, writable: false });
  socket.on("data", receive).on("error", () => undefined);
  return () => {
    socket.off("data", receive).resume().unref();
    for (let total = 0; !socket.destroyed && total < PIPE_BYTES;) {
      const buffer = Buffer.allocUnsafe(1 << 16);
      const length = unlessCode(["EAGAIN"], () => readSync(fd, buffer));
      if (!length) return;
      total += length;
      receive(buffer.subarray(0, length));
    }
  };
}

/** Calling the result closes the pipe. */
function writePipe(fd: number, input: ExecRequest["stdin"], fail: (error: unknown) => void): () => void {
  if (input === undefined) {
    closeSync(fd);
    return () => undefined;
  }
  // A command need not read its input.
  const socket = new Socket({ fd, readable: false, writable: true }).on("error", () => undefined);
  const source = input instanceof Readable ? input : Readable.from([input]);
  // A pipe cannot be half closed, so its reader sees the end only once we let go of it.
  source.on("error", fail).pipe(socket.on("finish", () => socket.destroy()));
  return () => socket.destroy();
}

function start(target: ExecTarget, command: Command, { stdin, stdout, stderr }: Pipes): ChildProcess {
  const ends = [stdin.read, stdout.write, stderr.write];
  const { inheritedFds } = target.host;
  // Node cannot close a descriptor for a child, only put another in its place.
  const stdio = Array.from(
    { length: Math.max(2, ...inheritedFds) + 1 },
    (_, fd) => ends[fd] ?? (inheritedFds.includes(fd) ? stdin.read : "ignore"),
  );
  try {
    const { program, args, env } = commandLine(target.host, target.init.pid, command);
    // Detached, so that it has no terminal of ours and Ctrl-C reaches only us.
    return spawn(program, args, { cwd: "/", env, stdio, detached: true });
  } catch (error) {
    for (const fd of [stdin.write, stdout.read, stderr.read]) closeSync(fd);
    throw error;
  } finally {
    for (const fd of ends) closeSync(fd);
  }
}

/** Resolves to whether the command was killed: at its time-out, or when `stop` fired. */
async function waitOrKill(
  { host, init }: ExecTarget,
  child: ChildProcess,
  request: ExecRequest,
  stop: AbortSignal,
): Promise<boolean> {
  let interrupt = (): void => undefined;
  const interrupted = new Promise<true>((resolve) => (interrupt = () => resolve(true)));
  const timer = onTimeout(request.timeoutSec, interrupt);
  stop.addEventListener("abort", interrupt);
  try {
    const ended = once(child, "exit").then(() => false);
    return (await Promise.race([ended, interrupted])) && (await killTree(host, init, child, request));
  } finally {
    clearTimeout(timer);
    stop.removeEventListener("abort", interrupt);
  }
}

/** `closing` fires when the sandbox is being disposed of. */
export async function execute(
  target: ExecTarget,
  command: Command,
  request: ExecRequest,
  closing: AbortSignal,
): Promise<ExecResult> {
  const pipes = await target.pipes.take();
  const failure = new AbortController();
  const stop = anySignal(request.signal, closing, failure.signal);
  const throwIfStopped = (): void => {
    // The caller's own reason comes first.
    request.signal?.throwIfAborted();
    stop.throwIfAborted();
    if (!target.init.isAlive()) throw sandboxGone("it has ended");
  };
  try {
    throwIfStopped();
  } catch (error) {
    for (const fd of Object.values(pipes).flatMap(({ read, write }) => [read, write])) closeSync(fd);
    throw error;
  }

  const child = start(target, command, pipes);
  const output = new OutputCollector(request, failure);
  const state = { entered: false };
  const receive = (stream: "stdout" | "stderr") => (chunk: Buffer) => {
    const isFirst = stream === "stdout" && !state.entered;
    state.entered ||= isFirst;
    output.push(chunk.subarray(isFirst ? 1 : 0), stream);
  };
  const finishers = [
    writePipe(pipes.stdin.write, request.stdin, (error) => failure.abort(error)),
    readPipe(pipes.stdout.read, receive("stdout")),
    readPipe(pipes.stderr.read, receive("stderr")),
  ];
  const timedOut = await waitOrKill(target, child, request, stop).finally(() => {
    for (const finish of finishers) finish();
  });

  throwIfStopped();
  if (!state.entered && !timedOut) {
    throw infrastructureError("sandbox-exec", `Cannot enter the sandbox: ${tailOf(output.result().stderr)}`);
  }
  const exitCode = child.signalCode ? 128 + constants.signals[child.signalCode] : child.exitCode;
  return output.ended(timedOut ? null : exitCode);
}
