import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Score } from "@benchgate/registry";
import { quickFs, type BenchgateError } from "@benchgate/task";
import { AgentEnvironment } from "./agent/agent-environment.js";
import { AgentRun } from "./agent/agent-run.js";
import { blame, type Replay } from "./blame/blame.js";
import {
  asBreak,
  isBreak,
  isBreakOfSetUp,
  isBroken,
  isRefusedCall,
  isTaskError,
  type Break,
  type Outcome,
} from "./blame/breaks.js";
import type { ControlResult } from "./blame/control.js";
import { Artifacts } from "./collect/artifacts.js";
import { Logs } from "./collect/logs.js";
import type { StepPlan, TrialContext } from "./state/context.js";
import { Verification, type Attempt } from "./verify/verification.js";

/** One step of a trial: the agent works, its work is collected and verified, and a break is blamed. */
export class StepRun {
  constructor(
    private readonly plan: StepPlan,
    private readonly environment: AgentEnvironment,
    private readonly context: TrialContext,
  ) {}

  /** `runControl` is called only if the step breaks in a way that the agent's work may have caused. */
  async score(runControl: () => Promise<ControlResult>): Promise<Score> {
    const { plan, environment, context } = this;
    const { role, spec, record, control } = context;
    const isNopControl = role === "control" && spec.identity.agent === "nop";
    const { outcome, replay = this.#resubmission() } = await this.#attempt(isNopControl);
    if (!isBroken(outcome)) return outcome.score;
    if (role === "probe" && outcome.score && isTaskError(outcome.error)) return outcome.score;
    // The oracle is its own control, and nop has no work that could keep the tests from giving a reward.
    if (role === "nop" ? !outcome.score : role !== "agent") throw outcome.error;

    const refused = isRefusedCall(outcome.error);
    // What the agent left running must not slow the control down.
    if (!plan.task.verifier.separate && (replay ?? (plan.isLast && !refused))) await environment.close();
    const experiments = { control: await runControl(), replay, dir: plan.dir, signal: control.signal };
    const score = await blame(outcome, experiments, record, spec.settings.config.rewardKey);
    if (refused && !replay) await environment.close();
    return score;
  }

  /** A ready submission needs no snapshot to be replayed: it is put into a new sandbox. */
  #resubmission(): Replay | undefined {
    const { plan, context } = this;
    if (context.spec.submission === undefined || plan.step) return undefined;
    return async (notesLines) => {
      for (const name of ["verifier", "artifacts"])
        await rm(join(plan.dir, name), { recursive: true, force: true });
      const again = new StepRun(plan, new AgentEnvironment(plan.task, context), context);
      return (await again.#attempt(notesLines)).outcome;
    };
  }

  /** Every phase, once. It rejects with a failure that the agent's work cannot have caused. */
  async #attempt(notesLines: boolean): Promise<Attempt> {
    const { plan, environment, context } = this;
    const { task, dir } = plan;
    const { record } = context;
    const { signal } = context.control;
    await Promise.all(["agent", "verifier", "artifacts"].map((name) => quickFs.makeFolders(join(dir, name))));
    const agent = new AgentRun(plan, environment, context);
    let logs: Logs | undefined;
    try {
      await agent.connect();
      await environment.start();
      const artifacts = new Artifacts(task, environment.current.sandbox, dir, context);
      logs = new Logs(() => environment.current.sandbox, artifacts, dir, record, signal);
      const broken = await this.#work(agent);
      if (broken) return { outcome: broken };
      const attempt = await this.#collectAndVerify(artifacts, logs, notesLines);
      if (isBroken(attempt.outcome)) return attempt;
      return { outcome: await withLogs(attempt.outcome.score, logs) };
    } finally {
      await context.tryCleanUp(() => agent.endSession());
      if (!signal.aborted)
        await context.tryCleanUp(async () => record.warn(...((await logs?.finish()) ?? [])));
      await context.tryCleanUp(() => agent.saveTrajectory());
    }
  }

  /** The phases `setup` and `agent`. In a later step, the work of an earlier one may break the set-up. */
  async #work(agent: AgentRun): Promise<Break | null> {
    try {
      await agent.work();
      return null;
    } catch (error) {
      const { step } = this.plan;
      const isLaterStep = step !== null && step !== this.environment.task.steps[0];
      if (agent.hasStarted ? isRefusedCall(error) : isLaterStep && isBreakOfSetUp(error)) return { error };
      throw error;
    }
  }

  async #collectAndVerify(artifacts: Artifacts, logs: Logs, notesLines: boolean): Promise<Attempt> {
    const { plan, environment, context } = this;
    try {
      const crash = await environment.current.services.failure();
      await context.record.phase("collect", () => this.#collect(artifacts, logs));
      const attempt = await new Verification(plan, environment, artifacts, logs, context).run(notesLines);
      return crash ? { outcome: this.#afterServiceCrash(attempt.outcome, crash) } : attempt;
    } catch (error) {
      return { outcome: asBreak(error) };
    }
  }

  async #collect(artifacts: Artifacts, logs: Logs): Promise<void> {
    const { task, isLast } = this.plan;
    const { services, group } = this.environment.current;
    await artifacts.collect();
    if (!artifacts.needsSideServices) return;
    // As in Harbor, no process of the agent's is left to meddle with what a separate verifier gets from side services.
    if (task.verifier.separate && isLast) {
      await logs.fetchAgents();
      await group?.stopMain();
    }
    await artifacts.collect((name) => services.side(name));
  }

  /** A side service that crashed may be why the work falls short. Full marks show that it was not needed. */
  #afterServiceCrash(outcome: Outcome, error: BenchgateError): Outcome {
    const { score } = outcome;
    if (score && score.reward >= 1) {
      this.context.record.warn({ kind: error.kind, message: error.message });
      return outcome;
    }
    if (!isBreak(error)) throw error;
    return isBroken(outcome) ? outcome : { error, score };
  }
}

/** Logs and published artifacts are part of the result, so losing them is a failure too. */
async function withLogs(score: Score, logs: Logs): Promise<Outcome> {
  try {
    await logs.finish();
    return { score };
  } catch (error) {
    if (!isRefusedCall(error)) throw error;
    return { error, score };
  }
}
