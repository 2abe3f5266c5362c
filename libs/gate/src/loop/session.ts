import { join } from "node:path";
import type { Auditor } from "@benchgate/audit";
import type { Config } from "@benchgate/config";
import { applyRules, type Linter } from "@benchgate/lint";
import type { Change, StageTask, TrialRequest } from "@benchgate/registry";
import {
  planTrials,
  toJobTask,
  type Audited,
  type CallControl,
  type JobTask,
  type Run,
} from "@benchgate/runner";
import { LEDGER_FILE, type OpenStore, type Store } from "@benchgate/store";
import {
  isControl,
  usageError,
  type GatedTask,
  type GateOutput,
  type TaskReading,
  type Trial,
} from "@benchgate/task";
import { defaultRetry, withTimeLimit, type RunSettings } from "@benchgate/trial";
import type { PaidPlan } from "../paid/plan.js";
import { Checkout } from "./checkout.js";
import type { InternalContext } from "./internals.js";
import type { StageWork } from "./stage-work.js";

/** How one gate runs its stages. */
export interface StagePlan {
  run: Run;
  /** The gate's own folder. */
  runDir: string;
  change: Change;
  config: Config;
  paid: PaidPlan;
  /** Whether the commits are other people's. */
  foreign: boolean;
  /** Whether every trial runs, even if an earlier gate has its result. */
  fresh: boolean;
}

/** What one gate's stages see of it and ask of it. Their trials make one job, and go into the result. */
export class GateSession {
  readonly #checkout: Checkout;
  readonly #settings: RunSettings;
  readonly #tasks = new Map<string, { result: GatedTask; reading: TaskReading; jobTask: JobTask }>();
  /** By id. A second run would replace the first one's folder. */
  readonly #ran = new Map<string, Trial>();
  readonly #paidTrials: Trial[] = [];
  readonly #told = new Set<string>();
  #job: Promise<{ sandbox: string; store: Store }> | undefined;

  constructor(
    private readonly output: Pick<GateOutput, "findings" | "difficultyMeasured">,
    private readonly plan: StagePlan,
    private readonly linter: Linter,
    private readonly auditor: Auditor,
    private readonly openStore: OpenStore,
    private readonly control: CallControl,
  ) {
    const { run, runDir, change, config, foreign, fresh } = plan;
    this.#checkout = new Checkout(change, config, run.scratchDir);
    this.#settings = {
      runId: run.id,
      scratchDir: run.scratchDir,
      ledger: join(runDir, "job", LEDGER_FILE),
      config,
      repositoryRoot: this.#checkout.headRoot,
      variables: config.gate.variables,
      foreign,
      cache: fresh ? "refresh" : "reuse",
    };
  }

  /** Writes out and reads the head's version of a task. */
  async add(result: GatedTask): Promise<void> {
    const { reading, findings } = await this.#checkout.head(result.path);
    result.findings.push(...findings);
    this.#tasks.set(result.path, { result, reading, jobTask: await this.#jobTaskOf(result.path, reading) });
  }

  /** A copy, so that a stage changes a task and its result only by what it returns. */
  viewOf(result: GatedTask, work: StageWork): StageTask {
    const { reading } = this.#entryOf(result);
    const { name, path, change, renamedFrom, findings, trials, audit } = result;
    return {
      ...structuredClone({ name, path, change, renamedFrom, reading, findings, trials, audit }),
      base: () => work.start(async () => structuredClone(await this.#checkout.base(result))),
      rate: (found) => applyRules(found, reading.task, this.plan.config),
    };
  }

  contextOf(stage: { name: string; paid: boolean }, work: StageWork): InternalContext {
    const { config, paid } = this.plan;
    const ofBase = { ...this.#settings, repositoryRoot: this.#checkout.baseRoot };
    return {
      signal: this.control.signal,
      notice: (message) => this.notice(message),
      runTrials: (tasks, request) => work.startInTurn(() => this.#runTrials(stage, tasks, request)),
      internal: {
        config,
        paid,
        lint: (task, reading) => this.linter.lint(reading, config, () => this.#checkout.otherTasks(task)),
        audit: (task) =>
          work.start(async () => {
            const { result, jobTask } = this.#entryOf(task);
            const audited = await this.#audit(jobTask, task.trials, this.#settings, "audit");
            result.audit = audited.audit;
            return audited;
          }),
        auditBase: ({ path }, base) =>
          work.start(async () => this.#audit(await this.#jobTaskOf(path, base), [], ofBase, "audit-of-base")),
        report: (findings) => void this.output.findings.push(...findings),
      },
    };
  }

  /** Says each thing once. */
  notice(message: string): void {
    if (!this.#told.has(message)) this.control.onEvent({ type: "notice", message });
    this.#told.add(message);
  }

  async close(): Promise<void> {
    const job = await this.#job?.catch(() => undefined);
    await job?.store.close(this.control.signal.aborted);
  }

  async #runTrials(
    stage: { name: string; paid: boolean },
    given: readonly Pick<StageTask, "path">[],
    request: TrialRequest,
  ): Promise<Trial[]> {
    const { config, paid, run } = this.plan;
    const tasks = [...new Set(given.map((task) => this.#entryOf(task).jobTask))];
    const { agents, attempts, skip } = await paid.trialsFor(stage, request);
    if (tasks.length === 0 || agents.length === 0) return [];
    const { sandbox, store } = await this.#open();
    const specs = planTrials({ tasks, agents, attempts, skip, sandbox, settings: this.#settings });
    for (const spec of specs) if (spec.skip) this.notice(spec.skip.message);
    const toRun = specs.filter(({ identity }) => !this.#ran.has(identity.id));
    const ended = await run.trials.run(toRun, { store, config, sandbox, retry: defaultRetry(config) });
    const byId = new Map(ended.map((trial) => [trial.id, this.#inRepository(trial)]));
    const trials = specs.flatMap(({ identity: { id, taskPath }, skip }) => {
      const trial = this.#ran.get(id) ?? byId.get(id);
      if (!trial) return [];
      if (!skip) this.#ran.set(id, trial);
      const own = this.#entryOf({ path: taskPath }).result.trials;
      const earlier = own.findIndex((other) => other.id === id);
      own[earlier === -1 ? own.length : earlier] = trial;
      return trial;
    });
    // The oracle and nop say nothing of difficulty, whichever stage runs them.
    if (stage.paid) this.#paidTrials.push(...trials.filter(({ agent }) => !isControl(agent)));
    this.output.difficultyMeasured =
      this.#paidTrials.length > 0 && this.#paidTrials.every(({ status }) => status === "scored");
    return structuredClone(trials);
  }

  async #audit(
    task: JobTask,
    known: readonly Trial[],
    settings: RunSettings,
    name: string,
  ): Promise<Audited> {
    const { run, runDir } = this.plan;
    const { sandbox } = await this.#open();
    const request = { task, known, settings, sandbox, dir: join(runDir, name) };
    return this.auditor.audit(request, this.control, run.scheduler);
  }

  /** No sandbox is needed until a stage asks for a trial or an audit. */
  #open(): Promise<{ sandbox: string; store: Store }> {
    const { run, runDir, config, foreign } = this.plan;
    return (this.#job ??= run.prepare(config, foreign).then((sandbox) => {
      const [dir, startedAt] = [join(runDir, "job"), new Date().toISOString()];
      return { sandbox, store: this.openStore({ dir, settings: this.#settings, sandbox, startedAt }) };
    }));
  }

  /** The checkout is gone when the gate ends, so a message names the file in the repository. */
  #inRepository(trial: Trial): Trial {
    const { error } = trial;
    if (!error) return trial;
    const message = error.message.replaceAll(`${this.#checkout.headRoot}/`, "");
    return { ...trial, error: { ...error, message } };
  }

  /** Lint reports the reading's findings, so its trials need not repeat them. */
  #jobTaskOf(path: string, { dir, task }: TaskReading): Promise<JobTask> {
    return toJobTask(path, withTimeLimit({ dir, task, findings: [] }, this.plan.config));
  }

  #entryOf({ path }: { path: string }): { result: GatedTask; reading: TaskReading; jobTask: JobTask } {
    const entry = this.#tasks.get(path);
    if (entry) return entry;
    throw usageError("plugin-failed", `A stage asked for ${path}, which is no task of this gate.`);
  }
}
