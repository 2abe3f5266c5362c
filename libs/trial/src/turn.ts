import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Score } from "@benchgate/registry";
import { type BenchgateError, type Step, type Task, quickFs } from "@benchgate/task";
import { AgentRun } from "./agent-run.js";
import { AgentSite } from "./agent-site.js";
import { Artifacts } from "./artifacts.js";
import { blame, isBroken, type Break, type Experiments, type Outcome } from "./blame/blame.js";
import { isBreak, isBreakOfSetUp, isRefusedCall, isTaskError } from "./blame/breaks.js";
import type { Control } from "./blame/control.js";
import { Logs } from "./logs.js";
import type { TrialScope } from "./scope.js";
import { Verification } from "./verification.js";

export interface TurnPlan {
  /** Of a multi-step task, the step as a task. */
  task: Task;
  step: Step | null;
  /** Where its `agent`, `verifier` and `artifacts` folders go. */
  dir: string;
  isFirst: boolean;
  isLast: boolean;
}

/** One run of the agent, and the verifying of its work: a whole trial's, or one step's. */
export class Turn {
  #replay: Experiments["replay"] = null;

  constructor(
    private readonly plan: TurnPlan,
    private readonly site: AgentSite,
    private readonly scope: TrialScope,
  ) {}

  /** `control` is run only if the turn breaks in a way that the agent's work may have caused. */
  async score(control: () => Promise<Control>): Promise<Score> {
    const { plan, site, scope } = this;
    const outcome = await this.#attempt();
    if (!isBroken(outcome)) return outcome.score;
    const { role } = scope;
    if (role === "probe" && outcome.score && isTaskError(outcome.error)) return outcome.score;
    // The oracle is its own control, and nop has no work that could keep the tests from giving a reward.
    if (role === "nop" ? !outcome.score : role !== "agent") throw outcome.error;

    const replay = this.#replay ?? this.#resubmission();
    const refused = isRefusedCall(outcome.error);
    // What the agent left running must not slow the control down.
    if (!plan.task.verifier.separate && (replay ?? (plan.isLast && !refused))) await site.close();
    const score = await blame(outcome, { control, replay, dir: plan.dir }, scope);
    if (refused && !replay) await site.close();
    return score;
  }

  /** A ready submission needs no snapshot: it is put into a new sandbox. */
  #resubmission(): Experiments["replay"] {
    const { plan, scope } = this;
    if (scope.spec.submission === undefined || plan.step) return null;
    return async () => {
      for (const name of ["verifier", "artifacts"])
        await rm(join(plan.dir, name), { recursive: true, force: true });
      return new Turn(plan, new AgentSite(plan.task, scope), scope).#attempt();
    };
  }

  /** It rejects with a failure that the agent's work cannot have caused. */
  async #attempt(): Promise<Outcome> {
    const { plan, site, scope } = this;
    const { task, dir } = plan;
    const { record } = scope;
    const { signal } = scope.control;
    await Promise.all(["agent", "verifier", "artifacts"].map((name) => quickFs.makeFolders(join(dir, name))));
    const agent = new AgentRun(plan, site, scope);
    let logs: Logs | undefined;
    try {
      await agent.connect();
      await site.start();
      const artifacts = new Artifacts(task, site.current.sandbox, dir, scope);
      logs = new Logs(() => site.current.sandbox, artifacts, dir, scope);
      const outcome = (await this.#work(agent)) ?? (await this.#verify(artifacts, logs));
      return isBroken(outcome) ? outcome : await this.#withLogs(outcome.score, logs);
    } finally {
      await scope.tidy(() => agent.endSession());
      if (!signal.aborted) await scope.tidy(async () => record.warn(...((await logs?.finish()) ?? [])));
      await scope.tidy(() => agent.saveTrajectory());
    }
  }

  /** The phases `setup` and `agent`. In a later step, the work of an earlier one may break the set-up. */
  async #work(agent: AgentRun): Promise<Break | null> {
    try {
      await agent.work();
      return null;
    } catch (error) {
      if (agent.hasStarted ? isRefusedCall(error) : !this.plan.isFirst && isBreakOfSetUp(error))
        return { error };
      throw error;
    }
  }

  /** The phases `collect` and `verify`. */
  async #verify(artifacts: Artifacts, logs: Logs): Promise<Outcome> {
    const { plan, site, scope } = this;
    const verification = new Verification(plan, { site, artifacts, logs }, scope);
    try {
      const crash = await site.current.services.failure();
      await this.#collect(artifacts, logs);
      const outcome = await verification.run();
      if (crash) return this.#afterServiceCrash(outcome, crash);
      this.#replay = verification.replay;
      return outcome;
    } catch (error) {
      if (isBreak(error)) return { error };
      throw error;
    }
  }

  /** A side service that crashed may be why the work falls short. Full marks show that it was not needed. */
  #afterServiceCrash(outcome: Outcome, error: BenchgateError): Outcome {
    const { score } = outcome;
    if (score && score.reward >= 1) {
      this.scope.record.warn({ kind: error.kind, message: error.message });
      return outcome;
    }
    if (!isBreak(error)) throw error;
    return isBroken(outcome) ? outcome : { error, score };
  }

  /** Logs and published artifacts are part of the result, so losing them is a failure too. */
  async #withLogs(score: Score, logs: Logs): Promise<Outcome> {
    try {
      await logs.finish();
      return { score };
    } catch (error) {
      if (!isRefusedCall(error)) throw error;
      this.#replay = null;
      return { error, score };
    }
  }

  #collect(artifacts: Artifacts, logs: Logs): Promise<void> {
    const { task, isLast } = this.plan;
    const { services } = this.site.current;
    return this.scope.record.phase("collect", async () => {
      await artifacts.collect();
      if (!artifacts.needsSideServices) return;
      // As in Harbor, no process of the agent's is left to meddle with what a separate verifier gets from them.
      if (task.verifier.separate && isLast) {
        await logs.fetchAgents();
        await services.stopMain();
      }
      await artifacts.collectFromSideServices((name) => services.side(name));
    });
  }
}
