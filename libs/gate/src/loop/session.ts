import type { Config } from "@benchgate/config";
import { applyRules, type Linter } from "@benchgate/lint";
import type { StageTask, TrialRequest } from "@benchgate/registry";
import { toJobTask, type CallControl, type JobTask } from "@benchgate/runner";
import {
  usageError,
  type Finding,
  type GatedTask,
  type GateOutput,
  type TaskReading,
  type Trial,
} from "@benchgate/task";
import { withTimeLimit } from "@benchgate/trial";
import type { PaidPlan } from "../paid/plan.js";
import type { Checkout } from "./checkout.js";
import type { InternalContext } from "./internals.js";
import type { StageWork } from "./stage-work.js";
import type { GateTrials } from "./trials.js";

/** What one gate's stages see of it and ask of it. It records their trials and audits in the result. */
export class GateSession {
  readonly #tasks = new Map<string, { result: GatedTask; reading: TaskReading; jobTask: JobTask }>();
  readonly #paidTrials: Trial[] = [];
  readonly #told = new Set<string>();

  constructor(
    private readonly output: Pick<GateOutput, "findings" | "difficultyMeasured">,
    private readonly config: Config,
    private readonly paid: PaidPlan,
    private readonly checkout: Checkout,
    private readonly trials: GateTrials,
    private readonly linter: Linter,
    private readonly control: CallControl,
  ) {}

  /** Writes out and reads the head's version of a task. */
  async add(result: GatedTask): Promise<void> {
    const { reading, findings } = await this.checkout.head(result.path);
    result.findings.push(...findings);
    const jobTask = await this.#jobTaskOf(result.path, reading);
    this.#tasks.set(result.path, { result, reading, jobTask });
  }

  /** A copy, so that a stage changes a task's result only by what it returns. */
  viewOf(result: GatedTask, work: StageWork): StageTask {
    const { reading } = this.#entryOf(result);
    const { name, path, change, renamedFrom, findings, trials, audit } = structuredClone(result);
    return {
      ...{ name, path, change, renamedFrom, reading, findings, trials, audit },
      base: () => work.start(() => this.checkout.base(result)),
      rate: (found) => applyRules(found, reading.task, this.config),
    };
  }

  contextOf(stage: { name: string; paid: boolean }, work: StageWork): InternalContext {
    const { config, paid, checkout, trials } = this;
    return {
      signal: this.control.signal,
      notice: (message) => this.notice(message),
      runTrials: (tasks, request) => work.startInTurn(() => this.#runTrials(stage, tasks, request)),
      internal: {
        config,
        paid,
        lint: (task, reading) => this.linter.lint(reading, config, () => checkout.otherTasks(task)),
        audit: (task) =>
          work.start(async () => {
            const { result, jobTask } = this.#entryOf(task);
            const audited = await trials.audit(jobTask, "head", task.trials);
            result.audit = audited.audit;
            return audited;
          }),
        auditBase: ({ path }, base) =>
          work.start(async () => trials.audit(await this.#jobTaskOf(path, base), "base", [])),
        report: (findings: readonly Finding[]) => void this.output.findings.push(...findings),
      },
    };
  }

  /** Says each thing once. */
  notice(message: string): void {
    if (!this.#told.has(message)) this.control.onEvent({ type: "notice", message });
    this.#told.add(message);
  }

  async #runTrials(
    stage: { name: string; paid: boolean },
    tasks: readonly Pick<StageTask, "path">[],
    request: TrialRequest,
  ): Promise<Trial[]> {
    const entries = [...new Set(tasks.map((task) => this.#entryOf(task)))];
    const { agents, attempts, skip } = await this.paid.trialsFor(stage, request);
    if (entries.length === 0 || agents.length === 0) return [];
    for (const { result } of entries)
      for (const agent of agents) {
        const note = skip(agent, result.path);
        if (note) this.notice(note.message);
      }
    const trials = await this.trials.runAll({
      tasks: entries.map(({ jobTask }) => jobTask),
      agents,
      attempts,
      skip,
    });
    for (const trial of trials) {
      const own = this.#entryOf({ path: trial.taskPath }).result.trials;
      const earlier = own.findIndex(({ id }) => id === trial.id);
      own[earlier === -1 ? own.length : earlier] = trial;
    }
    if (stage.paid) {
      this.#paidTrials.push(...trials);
      this.output.difficultyMeasured = this.#paidTrials.every(({ status }) => status === "scored");
    }
    return structuredClone(trials);
  }

  /** Lint reports the reading's findings, so its trials need not repeat them. */
  #jobTaskOf(path: string, { dir, task }: TaskReading): Promise<JobTask> {
    return toJobTask(path, withTimeLimit({ dir, task, findings: [] }, this.config));
  }

  #entryOf({ path }: { path: string }): { result: GatedTask; reading: TaskReading; jobTask: JobTask } {
    const entry = this.#tasks.get(path);
    if (entry) return entry;
    throw usageError("plugin-failed", `A stage asked for ${path}, which is no task of this gate.`);
  }
}
