import type { GateRequest, Snapshot } from "@benchgate/github";
import { Heard } from "@benchgate/remote";
import { codeSpan } from "@benchgate/report";
import type { BenchgateEvent, Failure, GatedTask, GateOutput } from "@benchgate/task";

const RUNNING: Failure = { kind: "unfinished", owner: "infrastructure", message: "The gate is running." };

/** What a gate's events have said. It stands in for the result while the gate runs, and if none comes. */
export class SoFar {
  readonly #heard: Heard;
  readonly #stages: string[] = [];
  readonly #trials = { queued: 0, finished: 0 };

  constructor(private readonly request: GateRequest) {
    this.#heard = new Heard({ pr: request.pr });
  }

  /** Gives whether the event is worth showing. */
  add(event: BenchgateEvent): boolean {
    this.#heard.add(event);
    if (event.type === "stage-finished") this.#stages.push(event.stage);
    if (event.type === "trials-queued") this.#trials.queued += event.count;
    if (event.type === "trial-finished") this.#trials.finished += 1;
    return ["notice", "stage-finished", "trial-finished"].includes(event.type);
  }

  snapshot(): Snapshot {
    const { queued, finished } = this.#trials;
    const progress = [
      this.#stages.length > 0 ? `Stages finished: ${this.#stages.map(codeSpan).join(", ")}.` : "Starting.",
      ...(queued > 0 ? [`Trials finished: ${finished} of ${queued}.`] : []),
    ];
    const result = this.endedBy(RUNNING);
    const tasks = result.tasks.map((task): GatedTask =>
      task.error === RUNNING ? { ...task, verdict: "pass", error: null } : task,
    );
    return { result: { ...result, tasks }, progress: progress.join(" ") };
  }

  endedBy(error: Failure): GateOutput {
    return { ...this.#heard.failed(error), runId: this.#heard.runId ?? "", headSha: this.request.sha };
  }
}
