import { join } from "node:path";
import type { Score } from "@benchgate/registry";
import { type Step, type Task, quickFs } from "@benchgate/task";
import { AgentRun } from "./agent-run.js";
import type { AgentSite } from "./agent-site.js";
import { Artifacts } from "./artifacts.js";
import { Logs } from "./logs.js";
import type { TrialScope } from "./scope.js";
import { Verification } from "./verification.js";

export interface TurnPlan {
  /** Of a multi-step task, the step as a task. */
  task: Task;
  step: Step | null;
  /** Where its `agent`, `verifier` and `artifacts` folders go. */
  dir: string;
  isLast: boolean;
}

/** One run of the agent, and the verifying of its work: a whole trial's, or one step's. */
export class Turn {
  constructor(
    private readonly plan: TurnPlan,
    private readonly site: AgentSite,
    private readonly scope: TrialScope,
  ) {}

  async score(): Promise<Score> {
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
      const artifacts = new Artifacts(task, site.current.sandbox, dir, signal);
      logs = new Logs(() => site.current.sandbox, artifacts, dir, signal);

      await agent.work();
      const failure = await site.current.services.failure();
      await this.#collect(artifacts, logs);
      const score = await new Verification(plan, { site, artifacts, logs }, scope).score();
      // A side service that crashed may be why the work falls short. Full marks show that it was not needed.
      if (failure && score.reward < 1) throw failure;
      if (failure) record.warn({ kind: failure.kind, message: failure.message });
      return score;
    } finally {
      await scope.tidy(() => agent.endSession());
      if (!signal.aborted) await scope.tidy(async () => record.warn(...((await logs?.finish()) ?? [])));
      await scope.tidy(() => agent.saveTrajectory());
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
