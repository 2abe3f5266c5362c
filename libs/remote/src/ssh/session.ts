import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { codeOf, infrastructureError, messageOf } from "@benchgate/task";
import { endedEarly, stalled } from "./failures.js";
import type { Login } from "./login.js";
import { MARK } from "./scripts.js";

/** Every login shell reads this alike. `read` takes one line and no more, so the rest is the script's input. */
const COMMAND = `sh -c 'echo; echo ${MARK}; IFS= read -r script && eval "$script"'`;
const MAX_OUTPUT_CHARS = 64 * 1024;

export interface Exchange<T> {
  /** One line, for sh. */
  script: string;
  /** Called once the login has worked, and never before. */
  input(): AsyncIterable<Uint8Array | string> | Iterable<string>;
  /** Gets each message, until it gives an answer. */
  take(message: unknown): Promise<T | undefined> | T | undefined;
}

/** Runs a script on the server. Any end before the answer is an error. */
export async function session<T>(login: Login, signal: AbortSignal, exchange: Exchange<T>): Promise<T> {
  signal.throwIfAborted();
  // In a session of its own, ssh has no terminal to prompt on, and a Ctrl-C is ours to pass on.
  const child = spawn("ssh", [...login.args, COMMAND], { env: login.env, detached: true });
  const lines = createInterface({ input: child.stdout, crlfDelay: Infinity });
  const closed = new Promise<number | null>((resolve) => child.on("close", resolve));
  let failure: { error: unknown } | undefined;
  const stop = (error?: unknown): void => {
    failure ??= { error };
    child.kill("SIGKILL");
    lines.close();
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
  };
  const abort = (): void => stop(signal.reason);
  const watchdog = setTimeout(() => stop(stalled(login)), login.timeoutSec * 1000);
  signal.addEventListener("abort", abort);
  child.on("error", (error) => stop(cannotStart(error)));
  let output = "";
  const keep = (text: string): void => void (output = (output + text).slice(-MAX_OUTPUT_CHARS));
  child.stderr.setEncoding("utf8").on("data", keep);

  async function* input(): AsyncGenerator<Uint8Array | string> {
    yield `${exchange.script}\n`;
    try {
      for await (const chunk of exchange.input()) {
        watchdog.refresh();
        yield chunk;
      }
    } catch (error) {
      // A pipe that breaks is explained by the exit code of ssh.
      if (!child.stdin.destroyed) stop(error);
    }
  }

  try {
    for await (const line of lines) {
      if (!line.startsWith(MARK)) {
        keep(`${line}\n`);
        continue;
      }
      watchdog.refresh();
      if (line === MARK) pipeline(input, child.stdin).catch(() => undefined);
      const message = parsed(line.slice(MARK.length));
      const answer = message === undefined ? undefined : await exchange.take(message);
      if (answer !== undefined) return answer;
    }
    const code = await closed;
    throw failure ? failure.error : endedEarly(login, code, output);
  } finally {
    clearTimeout(watchdog);
    signal.removeEventListener("abort", abort);
    stop();
  }
}

/** A dropped connection may cut the last line short. */
function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function cannotStart(error: Error): Error {
  const cause =
    codeOf(error) === "ENOENT" ? "It is not on the PATH. Install OpenSSH's client." : messageOf(error);
  return infrastructureError("ssh-missing", `Cannot start ssh. ${cause}`, error);
}
