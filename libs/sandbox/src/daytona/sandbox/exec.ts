import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import type { ExecRequest, ExecResult } from "@benchgate/registry";
import { type Variables, infrastructureError, tailOf, taskError } from "@benchgate/task";
import {
  anySignal,
  killTreeCommand,
  OutputCollector,
  StartReader,
  unknownUser,
  unless,
} from "../../shared/index.js";
import { pause } from "../api/api.js";
import { FEED, KILL, LAUNCH, POLL } from "./scripts.js";
import { SpoolReader } from "./spool-reader.js";
import type { ScriptOutput, Toolbox } from "./toolbox.js";
import { sendFile } from "./transfer.js";

const TASK = "run a command";
const STREAMS = ["stdout", "stderr"] as const;
/** The longest that one request waits for output or the end. */
const WAIT_MS = 10_000;
const FIRST_WAIT_MS = 500;
/** More than this does not go in an argument. */
const INLINE_BYTES = 64 * 1024;
/** How many answers may bring nothing, where something is due. */
const STALLS = 50;
const NAME = /^[A-Za-z_]\w*$/;
const ANSWER = /^(running|lost|\d+ -?\d+)\n([\w+/=\s]*)\|([\w+/=\s]*)\|\n$/m;

/** One run of one command. It is detached in the sandbox, so a lost request costs nothing but a repeat. */
export class Command {
  private readonly dir: string;
  private readonly mark = randomBytes(16).toString("hex");
  private readonly streams = {
    stdout: new SpoolReader(Buffer.from(`\u0001${this.mark}`)),
    stderr: new SpoolReader(Buffer.from(`\u0001${this.mark}`)),
  };
  private readonly output: OutputCollector;
  private readonly reader = new StartReader();
  /** Aborts with the error of the caller's stdin or `onOutput`. */
  private readonly broken = new AbortController();
  private readonly over = new AbortController();
  private ending: { exitCode: number; outOfMemory: boolean } | undefined;
  private began = 0;
  private stalls = 0;

  constructor(
    private readonly toolbox: Toolbox,
    private readonly token: string,
    private readonly request: ExecRequest & { cwd: string; env: Variables },
  ) {
    this.dir = toolbox.newPath();
    this.output = new OutputCollector(request, this.broken);
  }

  async run(): Promise<ExecResult> {
    const { signal, stdin } = this.request;
    const stop = anySignal(this.broken.signal, signal);
    const first = await this.launch(await this.input());
    let timedOut: boolean;
    try {
      this.accept(first);
      if (stdin instanceof Readable) this.feed(stdin).catch((error: unknown) => this.broken.abort(error));
      timedOut = await this.follow(stop);
    } catch (error) {
      await this.toolbox.checkAlive();
      this.toolbox.gone ??= "it was given up, because a command in it may still be running";
      throw error;
    } finally {
      this.over.abort();
      this.toolbox.discard(this.dir);
    }
    stop.throwIfAborted();
    const ending = timedOut ? undefined : this.ending;
    return this.output.ended(ending?.exitCode ?? null, ending?.outOfMemory);
  }

  /** The kind of stdin, and its Base64. */
  private async input(): Promise<string[]> {
    const { stdin, signal } = this.request;
    if (stdin === undefined) return ["/dev/null", ""];
    if (stdin instanceof Readable) return ["stream", ""];
    const [path, bytes] = [`${this.dir}.in`, Buffer.from(stdin)];
    if (bytes.length <= INLINE_BYTES) return [path, bytes.toString("base64")];
    await sendFile(this.toolbox, path, () => Readable.from([bytes]), signal);
    return [path, ""];
  }

  /** The request takes no signal, since a request cut short could leave a command that we do not know of. */
  private async launch(input: string[]): Promise<ScriptOutput> {
    const { command, cwd, env, user, signal } = this.request;
    signal?.throwIfAborted();
    this.began = Date.now();
    const answer = await this.toolbox.run({
      task: TASK,
      text: LAUNCH,
      args: [...this.watch(FIRST_WAIT_MS), this.mark, user ?? "", ...input, cwd],
      variables: asVariables(command, env),
    });
    // The wait for Daytona to take the request is not the command's time.
    this.began = Math.max(this.began, Date.now() - FIRST_WAIT_MS);
    if (answer.exitCode === 0) return answer;
    if (answer.result.endsWith("unknown-user\n")) throw unknownUser(user ?? "");
    if (answer.result.endsWith("cannot-switch\n")) {
      const who = user ? `"${user}"` : "the image's USER";
      const message = `The daytona provider cannot act as ${who} on this image. Install GNU coreutils in it.`;
      throw taskError("unsupported", message);
    }
    throw await this.toolbox.failure(TASK, answer);
  }

  private get msLeft(): number {
    return this.began + (this.request.timeoutSec ?? Infinity) * 1000 - Date.now();
  }

  /** A command that has run for a while is asked less often for its output. */
  private watch(waitMs: number): string[] {
    const { stdout, stderr } = this.streams;
    const hundredths = Math.ceil(Math.max(0, Math.min(waitMs, this.msLeft)) / 10);
    const linger = Date.now() - this.began < 5000 ? 10 : 25;
    return [this.dir, ...[stdout.offset, stderr.offset, hundredths, linger].map(String)];
  }

  /** Resolves to whether a time-out ended the command. */
  private async follow(stop: AbortSignal): Promise<boolean> {
    while (!this.ending && !stop.aborted && this.msLeft > 0) {
      const waitMs = Math.min(WAIT_MS, this.toolbox.api.timeouts.requestMs / 2);
      await unless(this.poll(waitMs, stop), () => stop.aborted);
      if (!this.reader.start && Date.now() - this.began > this.toolbox.api.timeouts.limitMs)
        throw infrastructureError("command-lost", "A command never began in the Daytona sandbox. Run again.");
    }
    const killed = (!this.ending || stop.aborted) && (await this.kill(!stop.aborted));
    const { stdout, stderr } = this.streams;
    while (!stop.aborted && !(this.ending && stdout.ended && stderr.ended)) await this.pollForDue();
    return killed;
  }

  /** Resolves to whether the answer brought output. */
  private async poll(waitMs: number, signal?: AbortSignal): Promise<boolean> {
    return this.accept(await this.toolbox.run({ task: TASK, text: POLL, args: this.watch(waitMs), signal }));
  }

  private async pollForDue(): Promise<void> {
    if (await this.poll(0)) return;
    if (++this.stalls > STALLS) throw wrecked("");
    await pause(10 * this.stalls);
  }

  private accept(answer: ScriptOutput): boolean {
    const [, state, ...pieces] = ANSWER.exec(answer.result) ?? [];
    if (state === undefined || state === "lost") throw wrecked(state ? "" : tailOf(answer.result));
    const [exitCode, kills] = state.split(" ").map(Number);
    if (exitCode !== undefined && kills !== undefined) this.ending = { exitCode, outOfMemory: kills > 0 };
    let hasOutput = false;
    for (const [index, stream] of STREAMS.entries()) {
      const piece = Buffer.from(pieces[index] ?? "", "base64");
      hasOutput ||= piece.length > 0 && !this.streams[stream].ended;
      const bytes = this.streams[stream].take(piece);
      this.output.push(stream === "stdout" ? this.reader.strip(bytes) : bytes, stream);
    }
    return hasOutput;
  }

  /** With `spareEnded`, a command that has ended by itself is not killed, and this resolves to false. */
  private async kill(spareEnded: boolean): Promise<boolean> {
    while (!this.reader.start) await this.pollForDue();
    const command = killTreeCommand(this.token, this.reader.start, this.request);
    const args = [this.dir, String(spareEnded), ...command];
    const { exitCode, result } = await this.toolbox.run({ task: "end a command", text: KILL, args });
    if (exitCode === 0) return !result.endsWith("ended\n");
    await this.toolbox.checkAlive();
    throw wrecked(`its processes could not be killed (${tailOf(result)})`);
  }

  private async feed(stdin: Readable): Promise<void> {
    let count = 0;
    const send = async (bytes: Buffer): Promise<void> => {
      const args = [`${this.dir}/in.${count++}`, bytes.toString("base64")];
      const { signal } = this.over;
      const script = { task: "write to a command", text: FEED, args, signal };
      await unless(this.toolbox.output(script), () => signal.aborted);
    };
    for await (const chunk of stdin.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer | string>) {
      if (this.over.signal.aborted) return;
      const bytes = Buffer.from(chunk);
      for (let at = 0; at < bytes.length; at += INLINE_BYTES)
        await send(bytes.subarray(at, at + INLINE_BYTES));
    }
    await send(Buffer.alloc(0));
  }
}

/** Each word has a variable of its own, since the kernel limits the size of one. */
function asVariables(command: readonly string[], env: Variables): Variables {
  const carriers: Record<string, string> = {};
  let count = 0;
  const carry = (word: string): string => {
    const name = `BENCHGATE_WORD${count++}`;
    carriers[name] = word;
    return `"$${name}"`;
  };
  const assignments = (plain: boolean): string[] =>
    Object.entries(env)
      .filter(([name]) => NAME.test(name) === plain)
      .map(([name, value]) => carry(`${name}=${value}`));
  const exports = assignments(true).map((word) => `export ${word}`);
  // No shell can hold a name such as `a.b`.
  const odd = assignments(false);
  const words = [...(odd.length > 0 ? ["/usr/bin/env", "--", ...odd] : []), ...command.map(carry)];
  const lines = [...exports, `set -- ${words.join(" ")}`, `unset ${Object.keys(carriers).join(" ")}`];
  return { ...carriers, BENCHGATE_COMMAND: lines.join("\n") };
}

/** Daytona ran our script, and the sandbox is up, so it is the sandbox's content that defeats the script. */
function wrecked(said: string): Error {
  const why = said || "the processes that watch it in the sandbox were killed, or the sandbox's disk is full";
  return taskError("sandbox-wrecked", `A command's result is lost: ${why}.`);
}
