import { randomUUID } from "node:crypto";
import { totalsOf, unfinishedOutput } from "@benchgate/gate";
import {
  infrastructureError,
  type BenchgateEvent,
  type Failure,
  type GatedTask,
  type GateOutput,
  type Trial,
} from "@benchgate/task";
import { UUID } from "../protocol.js";
import type { RemoteGateCall } from "../sent.js";

/** What the client knows of its gate from the events. */
export class Heard {
  readonly id = randomUUID();
  readonly #startedAt = new Date().toISOString();
  readonly #notices: string[] = [];
  readonly #trials: Trial[] = [];
  #tasks: GatedTask[] = [];
  #started: Extract<BenchgateEvent, { type: "gate-started" }> | undefined;

  constructor(private readonly options: RemoteGateCall) {}

  /** The name of the gate's folder on the server, once it is known. */
  get runId(): string | undefined {
    return this.#started && UUID.test(this.#started.runId) ? this.#started.runId : undefined;
  }

  add(event: BenchgateEvent): void {
    if (event.type === "notice") this.#notices.push(event.message);
    if (event.type === "gate-started") this.#started = event;
    if (event.type === "trial-finished") this.#trials.push(event.trial);
    if (event.type === "stage-finished") this.#tasks = event.tasks;
  }

  /** Refuses any result but this gate's own. */
  accept(id: string, output: GateOutput): GateOutput {
    const { runId, pr, headSha, error } = output;
    const started = this.#started;
    const sameCommit = headSha === null || headSha.startsWith(this.options.sha?.toLowerCase() ?? "");
    const sameRun = started ? runId === started.runId && headSha === started.headSha : error !== null;
    if (id === this.id && UUID.test(runId) && pr === this.#pr && sameCommit && sameRun) return output;
    throw infrastructureError(
      "result-foreign",
      `The server's result is not this gate's: it is of run ${runId}, pull request ${pr ?? "none"} and commit ${headSha ?? "none"}. Run again.`,
    );
  }

  /** The result of a gate that gave none. What it spent still counts, and no task has passed. */
  failed(error: Failure): GateOutput {
    return {
      ...unfinishedOutput({ pr: this.#pr, dryRun: this.options.dryRun ?? false }),
      runId: this.runId ?? this.id,
      headSha: this.#started?.headSha ?? null,
      baseSha: this.#started?.baseSha ?? null,
      configuration: this.#started?.configuration,
      error,
      notices: [...this.#notices],
      tasks: this.#tasks.map((task) => ({
        ...task,
        ...(task.verdict === "pass" && { verdict: "error", error }),
        trials: this.#trials.filter(({ taskPath }) => taskPath === task.path),
      })),
      ...totalsOf(this.#trials),
      difficultyMeasured: false,
      startedAt: this.#startedAt,
      finishedAt: new Date().toISOString(),
    };
  }

  get #pr(): number | null {
    const { pr } = this.options;
    return pr !== undefined && Number.isSafeInteger(pr) ? pr : null;
  }
}
