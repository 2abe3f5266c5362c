import { spawn } from "node:child_process";
import type { Readable } from "node:stream";
import type { Services } from "@benchgate/registry";
import { type BenchgateError, codeOf, infrastructureError, tailOf } from "@benchgate/task";
import { redact } from "./url.js";

export type Setting = readonly [key: string, value: string];
type Environment = Services["env"];

export interface Ending {
  ok: boolean;
  /** With no credentials in it. */
  stderr: string;
}

/** Git's variables that say how to reach a remote. The others say which repository to use, or how to read it. */
const KEPT_GIT_VARIABLES =
  /^GIT_((SSH|SSL_|PROXY_|HTTP_|CONFIG_).*|EXEC_PATH|CEILING_DIRECTORIES|ALLOW_PROTOCOL)$/;

const NO_PROMPTS = {
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
};
const STALL_TIMEOUT = { GIT_HTTP_LOW_SPEED_LIMIT: "1", GIT_HTTP_LOW_SPEED_TIME: "300" };

const FIXED_OPTIONS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  // A borrowed graph may describe commits that are gone.
  "core.commitGraph=false",
  "protocol.ext.allow=never",
  "gc.auto=0",
  "maintenance.auto=false",
].flatMap((setting) => ["-c", setting]);

/** A few small trees that contain each other can list billions of files. */
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
const MAX_STDERR_CHARS = 64 * 1024;
const OLDEST_MINOR_VERSION = 31;

/** Runs git by argument lists, in one environment. */
export class Git {
  private constructor(
    private readonly env: Environment,
    readonly signal: AbortSignal,
  ) {}

  /** A git that is in no repository until it is given a `GIT_DIR`. */
  static async create(hostEnv: Environment, signal: AbortSignal): Promise<Git> {
    const kept = Object.entries(hostEnv).filter(
      ([name]) => !name.startsWith("GIT_") || KEPT_GIT_VARIABLES.test(name),
    );
    const env = { ...STALL_TIMEOUT, ...Object.fromEntries(kept), ...NO_PROMPTS };
    const git = new Git({ ...env, LC_ALL: "C", GIT_DIR: "/dev/null" }, signal);
    const version = await git.text(["version"]);
    if (Number(/ 2\.(\d+)/.exec(version)?.[1]) < OLDEST_MINOR_VERSION) {
      const message = `benchgate needs git 2.${OLDEST_MINOR_VERSION} or later, and found ${version}. Upgrade git.`;
      throw infrastructureError("git-too-old", message);
    }
    return git;
  }

  /** Settings travel in the environment, so that a secret is in no file and no argument list. */
  with(variables: Environment, settings: readonly Setting[] = []): Git {
    const env = { ...this.env, ...variables };
    let count = Number(env.GIT_CONFIG_COUNT ?? 0);
    for (const [key, value] of settings) {
      env[`GIT_CONFIG_KEY_${count}`] = key;
      env[`GIT_CONFIG_VALUE_${count}`] = value;
      count += 1;
    }
    return new Git({ ...env, GIT_CONFIG_COUNT: String(count) }, this.signal);
  }

  /** The caller reads `stdout` to its end, or calls `stop`. */
  start(args: readonly string[], input: string | Buffer = ""): Running {
    this.signal.throwIfAborted();
    // In a session of its own, ssh has no terminal to prompt on, and one signal reaches git's children too.
    const child = spawn("git", [...FIXED_OPTIONS, ...args], { env: this.env, detached: true });
    let closed = false;
    const stop = (): void => {
      if (!closed && child.pid !== undefined) killGroup(child.pid);
      child.stdout.destroy();
      child.stderr.destroy();
    };
    this.signal.addEventListener("abort", stop);
    let stderr = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      if (stderr.length < MAX_STDERR_CHARS) stderr += text;
    });
    // Git may exit without reading its input. Its exit code then says why.
    child.stdin.on("error", () => undefined).end(input);
    const ended = new Promise<Ending | Error>((resolve) => {
      child.on("error", resolve);
      child.on("close", (code) => resolve({ ok: code === 0, stderr: redact(stderr) }));
    }).finally(() => {
      closed = true;
      this.signal.removeEventListener("abort", stop);
    });
    const ending = async (): Promise<Ending> => {
      const outcome = await ended;
      this.signal.throwIfAborted();
      if (outcome instanceof Error) throw cannotStart(outcome);
      return outcome;
    };
    return { stdout: child.stdout, stop, ending };
  }

  /** Like `text`, but a failure of git is a result. */
  async attempt(args: readonly string[], input?: string | Buffer): Promise<Ending & { stdout: string }> {
    const { stdout, stop, ending } = this.start(args, input);
    const chunks: Buffer[] = [];
    let size = 0;
    stdout.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > MAX_OUTPUT_BYTES) stop();
      else chunks.push(chunk);
    });
    const ended = await ending();
    if (size > MAX_OUTPUT_BYTES) throw gitFailed(args, "The repository lists too many files or refs.");
    return { ...ended, stdout: Buffer.concat(chunks).toString() };
  }

  /** The output, without its last newline. */
  async text(args: readonly string[], input?: string | Buffer): Promise<string> {
    const { ok, stdout, stderr } = await this.attempt(args, input);
    if (!ok) throw gitFailed(args, stderr);
    return stdout.replace(/\n$/, "");
  }

  async lines(args: readonly string[], input?: string): Promise<string[]> {
    return (await this.text(args, input)).split("\n").filter(Boolean);
  }

  /** Null where git fails, as it does for a ref or a setting that is not there. */
  async ask(args: readonly string[], input?: string | Buffer): Promise<string | null> {
    const { ok, stdout } = await this.attempt(args, input);
    return ok ? stdout.replace(/\n$/, "") : null;
  }

  /** Every setting that this git sees, weakest first. */
  async settings(): Promise<Setting[]> {
    const entries = (await this.text(["config", "--null", "--list"])).split("\0").filter(Boolean);
    return entries.map((entry) => {
      const end = entry.indexOf("\n");
      return end < 0 ? [entry, "true"] : [entry.slice(0, end), entry.slice(end + 1)];
    });
  }
}

interface Running {
  stdout: Readable;
  stop: () => void;
  ending: () => Promise<Ending>;
}

function killGroup(pid: number): void {
  try {
    process.kill(-pid, "SIGKILL");
  } catch {
    // It has just ended by itself.
  }
}

function cannotStart(error: Error): BenchgateError {
  return codeOf(error) === "ENOENT" || codeOf(error) === "EACCES"
    ? infrastructureError("git-missing", "git is not on the PATH. Install git.", error)
    : infrastructureError("git-failed", `Cannot start git: ${error.message}`, error);
}

export function gitFailed(args: readonly string[], stderr: string): BenchgateError {
  return infrastructureError("git-failed", `git ${args[0] ?? ""} failed: ${tailOf(stderr)}`);
}
