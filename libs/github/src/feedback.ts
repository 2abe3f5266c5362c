import { gateToMarkdown } from "@benchgate/report";
import type { GateOutput } from "@benchgate/task";
import { completeCheckRun, startCheckRun } from "./check-run.js";
import { apiError, isForbidden, type GitHub } from "./client.js";
import type { CommandOptions } from "./command.js";
import { OwnComment } from "./comment.js";
import { Pacer } from "./pacer.js";
import { clearVerdict, react } from "./reactions.js";
import { usageReply } from "./replies.js";
import type { GateRequest } from "./request.js";

/** GitHub takes 65,536 characters. The rest is for our marker and the link. */
const COMMENT_BYTES = 64_000;

/** The option of a command that each of these errors of a gate is about. */
const OPTION_AT_FAULT: Readonly<Record<string, keyof CommandOptions>> = {
  "unknown-name": "agents",
  "model-missing": "agents",
  "unknown-task": "tasks",
  "bad-argument": "attempts",
};

export interface FeedbackOptions {
  command: string;
  rerun: boolean;
  jobUrl: string | undefined;
  /** The check run of a process that was killed. */
  checkId: number | null;
  onCheckRun: (id: number) => void;
}

interface Snapshot {
  /** The result as far as it is known. */
  result: GateOutput;
  /** Markdown that says how far the gate is. */
  progress: string;
}

type Channel = "comment" | "check" | "reaction";

const CHANNELS: Readonly<Record<Channel, [doing: string, permission: string]>> = {
  comment: ["write the comment", "pull-requests: write"],
  check: ["write the check run", "checks: write"],
  reaction: ["react to the comment", "issues: write"],
};

/** The comment, the check run and the last reaction of one gate. A failure to write one stops nothing else. */
export class Feedback {
  readonly #comment: OwnComment | undefined;
  readonly #pacer = new Pacer(() => this.#showProgress());
  readonly #problems = new Map<Channel, { message: string; forbidden: boolean }>();
  #checkId: number | null;
  #snapshot: (() => Snapshot) | undefined;

  constructor(
    private readonly github: GitHub,
    private readonly request: GateRequest,
    private readonly options: FeedbackOptions,
  ) {
    this.#comment = request.thread ? new OwnComment(github, request.pr, request.thread, "gate") : undefined;
    this.#checkId = options.checkId;
  }

  /** `snapshot` is called when the next edit is due. */
  progress(snapshot: () => Snapshot): void {
    this.#snapshot = snapshot;
    this.#pacer.ask();
  }

  /** Gives what could not be written, and whether trying again might help. */
  async conclude(result: GateOutput): Promise<{ problems: string[]; retry: boolean }> {
    await this.#pacer.stop();
    const { command, rerun, jobUrl } = this.options;
    const { thread, options } = this.request;
    const { error } = result;
    const option = error?.owner === "usage" ? OPTION_AT_FAULT[error.kind] : undefined;
    const mistake = option && option in options ? error?.message : undefined;

    // A mistyped option says nothing of the commit, so it leaves an earlier check run in force.
    const skipsCheck = mistake !== undefined && this.#checkId === null;
    const link = jobUrl === undefined ? "" : `\n[The job's log and summary](${jobUrl})\n`;
    await this.#writeComment(
      mistake === undefined
        ? gateToMarkdown(result, { maxBytes: COMMENT_BYTES }) + link
        : usageReply(command, mistake),
    );
    if (!skipsCheck)
      await this.#try("check", async () => completeCheckRun(this.github, await this.#checkRun(), result));
    if (thread) {
      const verdict = result.verdict === "pass" ? "rocket" : "-1";
      await this.#try("reaction", async () => {
        if (rerun) await clearVerdict(this.github, thread);
        await react(this.github, thread.commentId, mistake === undefined ? verdict : "confused");
      });
    }
    const problems = [...this.#problems.values()];
    return {
      problems: problems.map(({ message }) => message),
      retry: problems.some(({ forbidden }) => !forbidden),
    };
  }

  async #showProgress(): Promise<void> {
    if (!this.#snapshot) return;
    const { result, progress } = this.#snapshot();
    const { jobUrl } = this.options;
    const job = jobUrl === undefined ? "the job" : `[the job](${jobUrl})`;
    // This stays true if the runner itself is lost.
    const caveat = `If ${job} has ended, it was killed before it could report: run it again.`;
    await this.#writeComment(
      gateToMarkdown(result, { maxBytes: COMMENT_BYTES, progress: `${progress} ${caveat}` }),
    );
    // Tasks are known once the command's options have been accepted.
    if (result.tasks.length > 0) await this.#try("check", () => this.#checkRun());
  }

  #writeComment(markdown: string): Promise<void> {
    return this.#try("comment", async () => this.#comment?.write(markdown));
  }

  async #checkRun(): Promise<number> {
    if (this.#checkId === null) {
      this.#checkId = await startCheckRun(this.github, this.request, this.options.jobUrl);
      this.options.onCheckRun(this.#checkId);
    }
    return this.#checkId;
  }

  async #try(channel: Channel, write: () => Promise<unknown>): Promise<void> {
    if (this.#problems.get(channel)?.forbidden) return;
    try {
      await write();
      this.#problems.delete(channel);
    } catch (error) {
      const message =
        !this.request.thread && isForbidden(error)
          ? 'The token may not write the check run, so the result is in the job summary. That is usual for a fork. Otherwise give the job the permission "checks: write".'
          : apiError(error, ...CHANNELS[channel]).message;
      this.#problems.set(channel, { message, forbidden: isForbidden(error) });
      this.github.warn(message);
    }
  }
}
