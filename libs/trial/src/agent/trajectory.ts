import { existsSync } from "node:fs";
import { writeJsonAtomic, type TrajectoryStep, type Trial, type TrialIdentity } from "@benchgate/task";

/** So that little is lost even to SIGKILL. */
const SAVE_EVERY_MS = 5000;

/** A trial's `agent/trajectory.json`, in ATIF. */
export class Trajectory {
  readonly #steps: TrajectoryStep[];
  #timer: NodeJS.Timeout | undefined;
  #saving = Promise.resolve();

  constructor(
    readonly path: string,
    private readonly trial: TrialIdentity & { agentVersion: string },
    instruction: string,
  ) {
    this.#steps = [{ source: "user", message: instruction, timestamp: new Date().toISOString() }];
  }

  record(step: TrajectoryStep): void {
    step.timestamp ??= new Date().toISOString();
    this.#steps.push(step);
    // A failure here shows again in the last save, which is awaited.
    this.#timer ??= setTimeout(() => void this.save(null).catch(() => undefined), SAVE_EVERY_MS).unref();
  }

  async save(spending: Pick<Trial, "usage" | "costUsd"> | null): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    // An agent that recorded nothing may have written the file itself.
    if (this.#steps.length === 1 && existsSync(this.path)) return;
    const { id, agent, agentVersion, model } = this.trial;
    const document = {
      schema_version: "ATIF-v1.7",
      session_id: id,
      agent: { name: agent, version: agentVersion, model_name: model ?? undefined },
      steps: this.#steps.map((step, index) => ({ step_id: index + 1, ...step })),
      final_metrics: {
        total_steps: this.#steps.length,
        total_prompt_tokens: spending?.usage?.inputTokens,
        total_cached_tokens: spending?.usage?.cacheReadTokens,
        total_completion_tokens: spending?.usage?.outputTokens,
        total_cost_usd: spending?.costUsd ?? undefined,
      },
    };
    const write = (): Promise<void> => writeJsonAtomic(this.path, document);
    this.#saving = this.#saving.then(write, write);
    await this.#saving;
  }
}
