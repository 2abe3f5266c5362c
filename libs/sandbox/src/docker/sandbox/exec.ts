import { Readable } from "node:stream";
import type { ExecRequest, ExecResult } from "@benchgate/registry";
import { infrastructureError, tailOf } from "@benchgate/task";
import {
  ALL_KILLED,
  announced,
  anySignal,
  killTreeCommand,
  onTimeout,
  OutputCollector,
  StartReader,
  unknownUser,
  unless,
} from "../../shared/index.js";
import { isRefusal, Refusal } from "../engine/errors.js";
import { type Container, UNKNOWN_USER } from "./container.js";
import type { MemoryWatch } from "./limits.js";
import { envList, KILL_ALL_SIGNAL } from "./request.js";
import { type OnOutput, HelperFailure, pause, runAsRoot, Session } from "./session.js";

export interface ExecTarget {
  container: Container;
  token: string;
  imageUser: string;
  /** Null where no memory limit holds. */
  memory: MemoryWatch | null;
  /** Makes the sandbox unusable, because a command in it may be alive and out of our reach. */
  abandon: (error: unknown) => Promise<void>;
}

const TASK = "run a command";
const TIMED_OUT = Symbol("timed out");
const CANNOT_START = /no such file|not found|permission denied|not a directory|exec format|list too long/i;
const NO_SHELL = /\/bin\/sh/;
const KILL_TASK = "end a command";
const KILL_TRIES = 3;
/** An engine starts no command while it cannot read these. */
const NO_USERS = /etc\/(passwd|group)|(passwd|group) file/;

/**
 * An engine closes a command's pipes when the command ends, and a server that it left would die at its next
 * line of output. So a process of ours holds them open, and empties them once the engine has surely read its part.
 */
const HOLDER = `command -v sleep || exit
while [ -d /proc/$0 ]; do sleep 1; done
sleep 5; cat <&8 & exec cat <&9`;
const HOLD = `(exec </dev/null >/dev/null 2>&1; exec 8</proc/$$/fd/1 9</proc/$$/fd/2; cd /; /bin/sh -c '${HOLDER}' $$ &)`;

/** Podman drops output if a command ends while stdin is still arriving. The shell's own "Killed" stays out of stderr. */
const RUN_THEN_DRAIN = `exec 7>&2 2>/dev/null; (exec "$@" 2>&7 7>&-); code=$?; cat >/dev/null; exit $code`;

/** What the engine runs for a command. `drainStdin` is only for a stdin that is sure to end. */
function wrapped(command: readonly string[], drainStdin: boolean): string[] {
  const script = `${HOLD}\n${drainStdin ? RUN_THEN_DRAIN : 'exec "$@"'}`;
  return announced(["/bin/sh", "-c", script, "sh", ...command]);
}

/** One run of one command. */
export class Command {
  private readonly output: OutputCollector;
  private readonly reader = new StartReader();
  /** Aborts with `TIMED_OUT`, or with the error of the caller's stdin or `onOutput`. */
  private readonly stop = new AbortController();
  private readonly begun = new AbortController();

  constructor(
    private readonly target: ExecTarget,
    private readonly request: ExecRequest,
  ) {
    this.output = new OutputCollector(request, this.stop);
  }

  async run(): Promise<ExecResult> {
    const { signal } = this.request;
    const session = await this.open();
    const exitCode = await this.supervise(session).catch(async (error: unknown) => {
      const failure = await this.target.container.diagnose(error);
      await this.target.abandon(failure);
      throw failure;
    });
    signal?.throwIfAborted();
    if (this.stop.signal.reason !== TIMED_OUT) this.stop.signal.throwIfAborted();

    if (exitCode !== null) await this.checkEnding(exitCode);
    const outOfMemory = this.reader.start !== null && (await this.target.memory?.killedSinceLast(exitCode));
    return this.output.ended(exitCode, outOfMemory);
  }

  private async open(): Promise<Session> {
    const { command, cwd, env, user, stdin } = this.request;
    const finite = stdin !== undefined && !(stdin instanceof Readable);
    const options = {
      Cmd: wrapped(command, finite && this.target.container.engine.podman !== null),
      Env: envList(env),
      WorkingDir: cwd,
      User: user ?? undefined,
      AttachStdin: stdin !== undefined,
    };
    try {
      return await Session.open(this.target.container, TASK, options, this.receive);
    } catch (error) {
      if (error instanceof Refusal) throw UNKNOWN_USER.test(error.said) ? this.unknownUser() : error;
      // The engine may have started it without telling us.
      await this.target.abandon(error);
      throw error;
    }
  }

  private readonly receive: OnOutput = (chunk, stream) => {
    const text = stream === "stdout" ? this.reader.strip(chunk) : chunk;
    if (this.reader.start) this.begun.abort();
    // Docker reports a failed start on stdout.
    this.output.push(text, this.reader.start ? stream : "stderr");
  };

  /** The exit code, or null once the command has been stopped and all its processes are dead. */
  private async supervise(session: Session): Promise<number | null> {
    const { timeoutSec, signal, stdin } = this.request;
    const stop = anySignal(signal, this.stop.signal);
    const timer = onTimeout(timeoutSec, () => this.stop.abort(TIMED_OUT));
    const fail = (error: Error): void => this.stop.abort(error);
    if (stdin instanceof Readable) stdin.on("error", fail).pipe(session.socket);
    else if (stdin !== undefined) session.socket.end(stdin);

    try {
      const exitCode = await session.finish(stop);
      const aborted = stop.aborted && stop.reason !== TIMED_OUT;
      if (exitCode === null || (aborted && this.reader.start)) return await this.kill(session);
      return exitCode;
    } finally {
      clearTimeout(timer);
      if (stdin instanceof Readable) stdin.unpipe(session.socket);
      session.close();
    }
  }

  /** Resolves to an exit code only if the command turns out never to have begun. */
  private async kill(session: Session): Promise<number | null> {
    const { container, token } = this.target;
    const { silenceMs } = container.engine.timeouts;
    const deadline = Date.now() + silenceMs;
    while (!this.reader.start) {
      await pause(100, this.begun.signal);
      if (this.begun.signal.aborted) continue;
      const exitCode = await session.exitCode();
      if (exitCode !== null) return session.drain().then(() => exitCode);
      if (Date.now() > deadline) throw new Refusal(TASK, "it never reported that the command began");
    }
    await killCommand(container, session, killTreeCommand(token, this.reader.start, this.request));
    await session.drain();
    return null;
  }

  /** Rejects if the exit code is the engine's doing and not the command's. */
  private async checkEnding(exitCode: number): Promise<void> {
    const { container } = this.target;
    if (!this.reader.start) {
      const { stderr } = this.output.result();
      await container.inspect();
      if (UNKNOWN_USER.test(stderr)) throw this.unknownUser();
      if (exitCode !== 0 && CANNOT_START.test(stderr)) return;
      throw new Refusal(TASK, tailOf(stderr) || `exit code ${exitCode}, with no sign that the command began`);
    }
    if (exitCode === 0) return;
    // A dying sandbox kills its commands before the engine reports it as stopped, but it starts no new one.
    if (exitCode === 137) {
      const probe = runAsRoot(container, TASK, ["/bin/sh", "-c", ":"]);
      // The command may have removed the shell.
      await unless(probe, (error) => error instanceof HelperFailure && NO_SHELL.test(error.said));
    }
    await container.inspect();
  }

  private unknownUser(): Error {
    return unknownUser(this.request.user ?? this.target.imageUser);
  }
}

/**
 * Kills the processes of the command in `session` with `script`, which `killTreeCommand` made. Where they keep
 * that from running, as by removing the shell or using up the PIDs, every process of the sandbox is killed.
 */
async function killCommand(container: Container, session: Session, script: string[]): Promise<void> {
  try {
    if (!(await runScript(container, script))) await killAll(container, session);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    await container.inspect();
    const why = `Cannot confirm that a stopped command's processes are dead (${error.said.trim()}).`;
    throw infrastructureError("kill-failed", `${why} The sandbox is given up. Run again.`, error);
  }
}

async function runScript(container: Container, script: string[]): Promise<boolean> {
  for (let tries = 0; tries < KILL_TRIES; tries++) {
    try {
      if ((await runAsRoot(container, KILL_TASK, script)).includes(ALL_KILLED)) return true;
    } catch (error) {
      if (isRefusal(error, NO_USERS)) break;
      if (!(error instanceof HelperFailure)) throw error;
      if (error.exitCode === null) break;
    }
  }
  return false;
}

/** The first process needs no file and no new PID for this, and nothing in the sandbox can stop or kill it. */
async function killAll({ engine, api }: Container, session: Session): Promise<void> {
  await engine.call(KILL_TASK, ({ abortSignal }) =>
    api.kill({ signal: `SIG${KILL_ALL_SIGNAL}`, abortSignal }),
  );
  const exitCode = await session.finish(AbortSignal.timeout(engine.timeouts.silenceMs));
  if (exitCode === null) throw new Refusal(KILL_TASK, "the sandbox's first process could not kill it either");
}
