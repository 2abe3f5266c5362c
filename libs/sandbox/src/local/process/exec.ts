import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, readSync } from "node:fs";
import { Socket } from "node:net";
import { constants } from "node:os";
import { Readable } from "node:stream";
import type { ExecRequest, ExecResult } from "@benchgate/registry";
import { type Variables, codeOf, infrastructureError, tailOf } from "@benchgate/task";
import { anySignal, onTimeout, OutputCollector, sandboxGone, unless } from "../../shared/index.js";
import type { User } from "../files/users.js";
import { enterOptions, unlessCode } from "../host/host.js";
import type { Init } from "./init.js";
import { killTree } from "./kill.js";
import { SANDBOX_ROOT } from "./outer-root.js";
import type { Pipes } from "./pipes.js";

/** The most that a pipe can hold, unless the host's administrator raised it. */
const PIPE_BYTES = 1 << 20;

export interface Command {
  argv: readonly string[];
  /** With no link in it. */
  cwd: string;
  env: Variables;
  user: User;
}

/** A container's default capabilities, less MKNOD. */
const CAPABILITIES =
  `chown dac_override fowner fsetid kill setgid setuid setpcap setfcap sys_chroot audit_write
  net_bind_service net_raw`.split(/\s+/);

/**
 * The host's programs that lead to a command, each becoming the next. The first byte on stdout says
 * that they got into the sandbox, which tells their failure from the command's.
 */
function commandLine(
  { host, pid }: Init,
  { argv, cwd, env, user }: Command,
): { program: string; args: string[]; env: Variables } {
  const { nsenter, unshare, setpriv, setsid, sh } = host.programs;
  // Under other names until the last step, so that LD_PRELOAD and its like cannot reach privileged programs.
  const renamed = Object.entries(env).map(
    ([name, value], index) => [`V${index}`, `${name}=${value}`] as const,
  );
  const [program = "", ...args] = [
    ...(host.isRoot ? [] : [nsenter, ...enterOptions(host, pid)]),
    ...[unshare, "--uts"],
    ...[nsenter, `--target=${pid}`, "--mount", "--pid", "--ipc", "--net"],
    // Or `kill 0` would reach `nsenter`, which waits outside for the exit code.
    setsid,
    ...[setpriv, "--inh-caps=-all", `--bounding-set=-all,+${CAPABILITIES.join(",+")}`],
    ...(host.isRoot ? [`--regid=${user.gid}`, `--groups=${user.groups.join()}`] : []),
    ...[sh, "-c", 'umask 022 && echo && exec "$@"', "sh"],
    ...[host.programs.env, "-S", ["-i --", ...renamed.map(([name]) => `"\${${name}}"`)].join(" ")],
    ...[unshare, `--root=${SANDBOX_ROOT}`, `--wd=${cwd}`, `--setuid=${user.uid}`, "--", ...argv],
  ];
  return { program, args, env: Object.fromEntries(renamed) };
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

function start(init: Init, command: Command, { stdin, stdout, stderr }: Pipes): ChildProcess {
  const ends = [stdin.read, stdout.write, stderr.write];
  const { inheritedFds } = init.host;
  // Node cannot close a descriptor for a child, only put another in its place.
  const stdio = Array.from(
    { length: Math.max(2, ...inheritedFds) + 1 },
    (_, fd) => ends[fd] ?? (inheritedFds.includes(fd) ? stdin.read : "ignore"),
  );
  try {
    const { program, args, env } = commandLine(init, command);
    // Detached, so that it has no terminal of ours and Ctrl-C reaches only us.
    return spawn(program, args, { cwd: "/", env, stdio, detached: true });
  } catch (error) {
    for (const fd of [stdin.write, stdout.read, stderr.read]) closeSync(fd);
    throw error;
  } finally {
    for (const fd of ends) closeSync(fd);
  }
}

/** `closing` fires when the sandbox is being disposed of. */
export async function execute(
  init: Init,
  pipes: Pipes,
  command: Command,
  request: ExecRequest,
  closing: AbortSignal,
): Promise<ExecResult> {
  const failure = new AbortController();
  const stop = anySignal(request.signal, closing, failure.signal);
  const throwIfStopped = (): void => {
    // The caller's own reason comes first.
    request.signal?.throwIfAborted();
    stop.throwIfAborted();
    if (!init.isAlive()) throw sandboxGone("it has ended");
  };
  try {
    throwIfStopped();
  } catch (error) {
    for (const fd of Object.values(pipes).flatMap(({ read, write }) => [read, write])) closeSync(fd);
    throw error;
  }

  const child = start(init, command, pipes);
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
  const timeUp = new AbortController();
  const timer = onTimeout(request.timeoutSec, () => timeUp.abort());
  const exited = once(child, "exit", { signal: anySignal(stop, timeUp.signal) });
  const timedOut = await unless(exited, (error) => codeOf(error) === "ABORT_ERR")
    .then((ending) => ending === null && killTree(init, child, request))
    .finally(() => {
      clearTimeout(timer);
      for (const finish of finishers) finish();
    });

  throwIfStopped();
  if (!state.entered && !timedOut) {
    throw infrastructureError("sandbox-exec", `Cannot enter the sandbox: ${tailOf(output.result().stderr)}`);
  }
  const exitCode = child.signalCode ? 128 + constants.signals[child.signalCode] : child.exitCode;
  return output.ended(timedOut ? null : exitCode);
}
