import { join } from "node:path";
import { Auditor, hoistUniversal } from "@benchgate/audit";
import type { Config } from "@benchgate/config";
import { lintTask, applyRules } from "@benchgate/lint";
import type { Change } from "@benchgate/registry";
import {
  planTrials,
  toJobTask,
  TASKS_READ_AT_ONCE,
  freeStageFindings,
  type JobTask,
  type TrialPlan,
  type Run,
  type RunContext,
} from "@benchgate/runner";
import { JobFolder, LEDGER_FILE } from "@benchgate/store";
import {
  FREE_AGENTS,
  toFailure,
  type BenchgateEvent,
  type GatedTask,
  type GateOutput,
  type Trial,
} from "@benchgate/task";
import {
  defaultRetry,
  defaultLimitText,
  isUnlimited,
  withTimeLimit,
  type RunSettings,
} from "@benchgate/trial";
import pLimit from "p-limit";
import { BaseBranch } from "./base-branch.js";
import { unmetRequirement } from "./difficulty.js";
import type { PaidPlan } from "./paid-plan.js";
import { judgeTask, paidStageFindings, policyFindings } from "./rules.js";

type Stage = Extract<BenchgateEvent, { type: "stage-finished" }>["stage"];

export interface StagePlan {
  change: Change;
  config: Config;
  paid: PaidPlan;
  /** The gate's own folder. */
  runDir: string;
  /** Whether every trial runs, even if an earlier gate has its result. */
  fresh: boolean;
  /** Whether the commits are other people's. */
  foreign: boolean;
}

/** Takes changed tasks through the stages, cheapest first, and fills in their results. A task that fails goes no further. */
export class Stages {
  readonly #settings: RunSettings;
  readonly #base: BaseBranch;
  /** The tasks that have passed every stage so far. */
  readonly #passing = new Map<GatedTask, JobTask>();
  /** The tasks that set no time limit for their agents. */
  readonly #unlimited = new Set<GatedTask>();

  constructor(
    private readonly results: Pick<GateOutput, "tasks" | "findings">,
    private readonly plan: StagePlan,
    private readonly run: Run,
    private readonly context: RunContext,
  ) {
    const { config, change, runDir, fresh, foreign } = plan;
    const { id: runId, scratchDir } = run;
    const [ledger, repositoryRoot] = [join(runDir, "job", LEDGER_FILE), join(scratchDir, "checkout")];
    this.#settings = {
      runId,
      scratchDir,
      ledger,
      config,
      repositoryRoot,
      variables: config.gate.variables,
      foreign,
      cache: fresh ? "refresh" : "reuse",
    };
    this.#base = new BaseBranch(
      change,
      { ...this.#settings, repositoryRoot: join(scratchDir, "base") },
      context,
    );
  }

  async runAll(): Promise<void> {
    await pLimit(TASKS_READ_AT_ONCE).map(this.results.tasks, (task) =>
      this.#alone(task, () => this.#lint(task)),
    );
    this.#finish("lint");
    try {
      if (this.#passing.size > 0) await this.#runTrialStages();
    } catch (error) {
      for (const task of this.#passing.keys())
        Object.assign(task, { verdict: "error", error: toFailure(error) });
      throw error;
    }
  }

  /** A failure is that task's error, and does not stop the others. */
  async #alone(task: GatedTask, work: () => Promise<void>): Promise<void> {
    await work().catch((error: unknown) => (task.error = toFailure(error)));
  }

  async #lint(task: GatedTask): Promise<void> {
    const { change, config } = this.plan;
    const { repositoryRoot } = this.#settings;
    task.findings.push(...(await change.exportTask(task.path, config, repositoryRoot)));
    const linted = await lintTask(join(repositoryRoot, task.path), this.context.registry, config, () =>
      this.#base.otherTasks(task),
    );
    const findings = linted.task ? await this.#base.excuseLint(task, linted.findings) : linted.findings;
    task.findings.push(...findings, ...(linted.task ? policyFindings(linted.task, config.gate) : []));
    task.waived.push(...linted.waived);
    // The findings are the task's, so its trials need not repeat them.
    const reading = withTimeLimit({ dir: linted.dir, task: linted.task, findings: [] }, config);
    this.#passing.set(task, await toJobTask(task.path, reading));
    if (linted.task && isUnlimited(linted.task)) this.#unlimited.add(task);
  }

  async #runTrialStages(): Promise<void> {
    const { config, runDir, paid } = this.plan;
    const settings = this.#settings;
    const sandbox = await this.run.prepare(config, this.plan.foreign);
    const store = new JobFolder({
      dir: join(runDir, "job"),
      settings,
      sandbox,
      startedAt: new Date().toISOString(),
    });
    const control = { store, config, sandbox, retry: defaultRetry(config) };

    const runStage = async (
      stage: Stage,
      plan: Pick<TrialPlan, "agents" | "attempts" | "skip">,
      judge: typeof freeStageFindings,
    ): Promise<void> => {
      const tasks = this.results.tasks.flatMap((task) => this.#passing.get(task) ?? []);
      const specs = planTrials({ ...plan, tasks, sandbox, settings });
      if (specs.length === 0) return;
      for (const message of new Set(specs.flatMap(({ skip }) => skip?.message ?? []))) this.#notice(message);
      const trials = (await this.run.trials.run(specs, control)).map((trial) => this.#inRepository(trial));
      for (const task of this.#passing.keys()) {
        const own = trials.filter((trial) => trial.taskPath === task.path);
        task.trials.push(...own);
        task.findings.push(...judge(own, config.gate));
      }
      this.#finish(stage);
    };

    const free = FREE_AGENTS.map((agent) => ({ agent, model: null, needs: null }));
    await runStage("oracle-and-nop", { agents: free, attempts: 1 }, freeStageFindings);
    if (config.gate.audit && this.#passing.size > 0) await this.#audit(sandbox);
    await runStage("agents", paid, paidStageFindings);
    this.#nameDefaultLimit();
    this.#requireDifficulty();
    await store.close(this.context.signal.aborted);
  }

  /** The oracle's finding names the limit too. A paid agent has only its mark, which does not. */
  #nameDefaultLimit(): void {
    const wasStopped = ({ agent, marks }: Trial): boolean =>
      !FREE_AGENTS.includes(agent) && marks.some(({ kind }) => kind === "agent-timeout");
    if ([...this.#unlimited].some(({ trials }) => trials.some(wasStopped)))
      this.#notice(defaultLimitText(this.plan.config.gate));
  }

  /** What the configuration requires and was not measured is never a pass. */
  #requireDifficulty(): void {
    const { required } = this.plan.paid;
    if (!required) return;
    for (const task of [...this.#passing.keys()]) {
      task.error = unmetRequirement(task.trials, required);
      if (!task.error) continue;
      task.verdict = "error";
      // The error says the same.
      task.findings = task.findings.filter(({ rule }) => rule !== task.error?.kind);
      this.#passing.delete(task);
    }
  }

  async #audit(sandbox: string): Promise<void> {
    const { config, runDir } = this.plan;
    const auditor = new Auditor(this.#settings, sandbox, join(runDir, "audit"), this.context);
    const passing = [...this.#passing];
    const auditOne = async (task: GatedTask, jobTask: JobTask): Promise<void> => {
      const audited = await auditor.audit(jobTask, task.trials);
      const { findings, waived } = applyRules(audited.findings, jobTask.reading.task, config);
      task.audit = audited.audit;
      task.findings.push(
        ...(await this.#base.excuseAudit(task, findings, sandbox, join(runDir, "audit-of-base"))),
      );
      task.waived.push(...waived);
    };
    await Promise.all(passing.map(([task, jobTask]) => this.#alone(task, () => auditOne(task, jobTask))));
    const universal = hoistUniversal(
      passing.map(([task, { reading }]) => ({
        ...task,
        shared: reading.task !== null && auditor.shares(reading.task),
      })),
    );
    this.results.findings.push(...universal);
    this.#finish("audit");
  }

  /** The export is gone when the gate ends, so a message names the file in the repository. */
  #inRepository(trial: Trial): Trial {
    const { error } = trial;
    return error
      ? {
          ...trial,
          error: { ...error, message: error.message.replaceAll(`${this.#settings.repositoryRoot}/`, "") },
        }
      : trial;
  }

  #notice(message: string): void {
    this.context.onEvent({ type: "notice", message });
  }

  #finish(stage: Stage): void {
    const mustScore = (agent: string): boolean =>
      this.plan.paid.askedFor(agent) && !FREE_AGENTS.includes(agent);
    for (const task of this.results.tasks) {
      Object.assign(task, judgeTask(task, mustScore));
      if (task.verdict !== "pass") this.#passing.delete(task);
    }
    this.context.onEvent({ type: "stage-finished", stage, tasks: structuredClone(this.results.tasks) });
  }
}
