import { randomBytes } from "node:crypto";
import { type Variables, infrastructureError, isBenchgateError, tailOf } from "@benchgate/task";
import type { Sandbox } from "@daytona/sdk";
import { sandboxGone } from "../../shared/index.js";
import type { Api } from "../api/api.js";
import { failureKindOf, statusOf } from "../api/errors.js";
import { EVALUATE, PRELUDE, quoted, SPOOL } from "./scripts.js";

export interface Script {
  /** For messages: "run a command". */
  task: string;
  /** It runs as root, and must be safe to repeat. */
  text: string;
  args: readonly string[];
  variables?: Variables;
  /** It may take as long as a transfer. */
  slow?: boolean;
  signal?: AbortSignal | undefined;
}

export interface ScriptOutput {
  exitCode: number;
  result: string;
}

export const TRANSFER_SEC = 1800;

/** The calls that go to Daytona's daemon in one sandbox. */
export class Toolbox {
  /** Why the sandbox can no longer be used. */
  gone: string | undefined;
  /** Names in the spool that the next script removes first. */
  private readonly discarded = new Set<string>();

  constructor(
    readonly api: Api,
    readonly remote: Sandbox,
  ) {}

  newPath(): string {
    return `${SPOOL}/${randomBytes(8).toString("hex")}`;
  }

  /** Marks a path, and any that starts with it, for removal. */
  discard(path: string): void {
    this.discarded.add(path);
  }

  call<T>(task: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const attempt = async (): Promise<T> => {
      if (this.gone !== undefined) throw sandboxGone(this.gone);
      try {
        return await work();
      } catch (error) {
        if (!signal?.aborted && !isBenchgateError(error) && failureKindOf(error) !== "rate")
          await this.checkAlive();
        throw error;
      }
    };
    // A trial that has begun is worth the longer wait of a rate limit.
    return this.api.call(task, attempt, signal, this.api.timeouts.limitMs);
  }

  async run({ task, text, args, variables, slow, signal }: Script): Promise<ScriptOutput> {
    const discarded = [...this.discarded];
    const tidy = discarded.length > 0 ? `rm -rf ${discarded.map((path) => `${path}*`).join(" ")}\n` : "";
    // The daemon gives this to zsh, bash or sh, whichever the image has, on stdin.
    const command = [
      ...Object.entries({ ...variables, BENCHGATE_SCRIPT: PRELUDE + tidy + text }).map(
        ([name, value]) => `export ${name}=${quoted(value)}`,
      ),
      `exec ${EVALUATE} ${args.map(quoted).join(" ")} </dev/null\n`,
    ].join("\n");
    const seconds = slow ? TRANSFER_SEC : Math.ceil(this.api.timeouts.requestMs / 1000);
    const send = (): Promise<ScriptOutput> =>
      this.remote.process.executeCommand(command, "/", undefined, seconds);
    const answer = await this.call(task, send, signal);
    for (const path of discarded) this.discarded.delete(path);
    return answer;
  }

  /** Gives the output of a script that has no reason to fail. */
  async output(script: Script): Promise<string> {
    const answer = await this.run(script);
    if (answer.exitCode !== 0) throw await this.failure(script.task, answer);
    return answer.result;
  }

  async failure(task: string, { exitCode, result }: ScriptOutput): Promise<Error> {
    await this.checkAlive();
    const said = tailOf(result) || `exit code ${exitCode}`;
    const message = `Cannot ${task} in the Daytona sandbox: ${said}. Run again.`;
    return infrastructureError("daytona-failed", message);
  }

  /** Daytona's proxy has several errors for a sandbox that is gone, so the API is asked. */
  async checkAlive(): Promise<void> {
    try {
      await this.remote.refreshData();
      const { state = "started", errorReason } = this.remote;
      if (state !== "started" && state !== "snapshotting")
        this.gone ??= `its state is ${state}${errorReason ? ` (${errorReason})` : ""}`;
    } catch (error) {
      if (statusOf(error) === 404) this.gone ??= "it was removed, or it expired";
    }
    if (this.gone !== undefined) throw sandboxGone(this.gone);
  }
}
