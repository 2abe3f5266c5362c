import type { BenchgateEvent, Failure, GatedTask, GateOutput, Trial } from "@benchgate/task";
import { totalsOf, unfinishedOutput } from "./output.js";

const RUNNING: Failure = { kind: "unfinished", owner: "infrastructure", message: "The gate is running." };

/** What a gate's events have said so far. It stands in for the result while the gate runs, and if no result comes. */
export class GateProgress {
  started: Extract<BenchgateEvent, { type: "gate-started" }> | undefined;
  readonly finishedStages: string[] = [];
  readonly finishedTrials: Trial[] = [];
  queuedTrials = 0;
  readonly #startedAt = new Date().toISOString();
  readonly #notices: string[] = [];
  #tasks: GatedTask[] = [];

  /** `known` is what the caller knows before any event. Its `runId` holds only until the gate has started. */
  constructor(private readonly known: Pick<GateOutput, "runId" | "pr" | "headSha" | "dryRun">) {}

  add(event: BenchgateEvent): void {
    if (event.type === "notice") this.#notices.push(event.message);
    if (event.type === "gate-started") this.started = event;
    if (event.type === "trials-queued") this.queuedTrials += event.count;
    if (event.type === "trial-finished") this.finishedTrials.push(event.trial);
    if (event.type === "stage-finished") {
      this.finishedStages.push(event.stage);
      this.#tasks = event.tasks;
    }
  }

  /** The result while the gate runs. A task passes until a stage has failed it. */
  running(): GateOutput {
    const { known, started, finishedTrials } = this;
    return {
      ...unfinishedOutput(known),
      ...totalsOf(finishedTrials),
      runId: started?.runId ?? known.runId,
      headSha: known.headSha ?? started?.headSha ?? null,
      baseSha: started?.baseSha ?? null,
      configuration: started?.configuration,
      error: RUNNING,
      notices: [...this.#notices],
      tasks: this.#tasks.map((task) => ({
        ...task,
        trials: finishedTrials.filter(({ taskPath }) => taskPath === task.path),
      })),
      startedAt: this.#startedAt,
      finishedAt: new Date().toISOString(),
    };
  }

  /** The result of a gate that gave none. What it spent still counts, and no task has passed. */
  endedBy(error: Failure): GateOutput {
    const output = this.running();
    const tasks = output.tasks.map((task): GatedTask =>
      task.verdict === "pass" ? { ...task, verdict: "error", error } : task,
    );
    return { ...output, error, tasks };
  }
}
