import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { uploadToLogs } from "@benchgate/kit";
import { sandboxPaths, type AgentContext, type GatewaySession } from "@benchgate/registry";
import { resolveVariables, type NetworkPolicy, type Note, type Trial, type Variables } from "@benchgate/task";
import { agentPolicies } from "../spec/network.js";
import type { StepPlan, TrialContext } from "../state/context.js";
import type { AgentEnvironment } from "./agent-environment.js";
import { judgeEnding, markOfLockOut } from "./ending.js";
import { openModelRoute, type ModelRoute } from "./model-route.js";
import { runAgent, setUpAgent } from "./phases.js";
import { setUpStep } from "./step-set-up.js";
import { Trajectory } from "./trajectory.js";

/** The agent's part of a step: its route to the model, the phases `setup` and `agent`, and its trajectory. */
export class AgentRun {
  /** True once the phase `agent` has begun. */
  hasStarted = false;
  readonly #trajectory: Trajectory;
  #env: Variables = {};
  readonly #policy: NetworkPolicy;
  #route: ModelRoute | null = null;
  #spending: Pick<Trial, "usage" | "costUsd"> | null = null;

  constructor(
    private readonly plan: StepPlan,
    private readonly environment: AgentEnvironment,
    private readonly context: TrialContext,
  ) {
    this.#policy = agentPolicies(plan.task, context.spec.settings.config.network).agent;
    const named = { ...context.spec.identity, agentVersion: context.agent.version };
    this.#trajectory = new Trajectory(join(plan.dir, "agent/trajectory.json"), named, plan.task.instruction);
  }

  /** Comes before the sandbox starts, so that a missing variable or key costs no build. */
  async connect(): Promise<void> {
    const { spec, agent, dependencies, record } = this.context;
    this.#env = resolveVariables(spec.agent?.env ?? {}, dependencies.hostVariables, {
      who: "agent",
      file: "the job file",
    });
    // Each step has a session of its own. The ledger holds them all to the trial's one budget.
    this.#route = await openModelRoute(dependencies.gateway, agent, spec, this.#policy, record.spending);
    this.environment.session = agent.callsFromSandbox ? (this.#route?.session ?? null) : null;
  }

  async work(): Promise<void> {
    const { record } = this.context;
    const workedBefore = (record.spending.usage?.requests ?? 0) > 0;
    const marks = await this.#setUpAndRun().catch((error: unknown) => {
      const mark = workedBefore ? markOfLockOut(error) : null;
      if (!mark) throw error;
      return [mark];
    });
    record.mark(...marks);
    await this.endSession();
    if (this.#route) await this.#shareTrajectory();
  }

  async #setUpAndRun(): Promise<Note[]> {
    const { environment, context } = this;
    const { task, step, dir } = this.plan;
    const { spec, agent, record } = context;
    const { verifier } = context.dependencies;
    const { signal } = context.control;
    const { sandbox, network } = environment.current;
    const session = this.#route?.session ?? null;

    const run = await record.phase("setup", async () => {
      await environment.prepare(task);
      if (step && (await setUpStep(sandbox, task, step, signal))) await environment.noteFixtures();
      const agentContext: AgentContext = {
        task,
        sandbox,
        model: spec.identity.model,
        access: this.#route?.access(environment.channelUrl) ?? null,
        submission: verifier.readsSubmission ? null : (spec.submission ?? null),
        online: this.#policy.mode === "public",
        resolveVariables: (variables) => context.resolve(variables),
        record: (entry) => this.#trajectory.record(entry),
        logsDir: join(dir, "agent"),
        signal: session ? AbortSignal.any([signal, session.failed]) : signal,
      };
      // Behind the gateway, the sandbox never holds a model's key.
      const withheld = (session && agentContext.access?.credentials) ?? [];
      const env = Object.fromEntries(Object.entries(this.#env).filter(([name]) => !withheld.includes(name)));
      const prepared = await setUpAgent(agent, agentContext, env, spec.agent?.setUpTimeoutSec);
      return () => runAgent(agent, agentContext, env, prepared, session);
    });

    this.hasStarted = true;
    await network.enter("agent");
    const [ending] = await Promise.allSettled([record.phase("agent", run)]);
    await network.enter("baseline");
    return judgeEnding(ending, session);
  }

  saveTrajectory(): Promise<void> {
    return this.#trajectory.save(this.#spending);
  }

  async endSession(): Promise<void> {
    const session = this.#route?.session;
    this.environment.session = null;
    if (!session || this.#spending) return;
    this.#spending = await session.close();
    this.context.record.spend(this.#spending);
    await this.#recordWaits(session);
  }

  async #recordWaits(session: GatewaySession): Promise<void> {
    const { totalMs = 0, causes = [] } = session.waits?.() ?? {};
    const [first] = causes;
    if (!first) return;
    const seconds = Math.round(totalMs) / 1000;
    const waited = `The agent was kept waiting for ${seconds.toFixed(1)} s, which did not count against its time limit.`;
    const message = `${waited} gateway.log has each cause. The first was ${first.kind}: ${first.message}`;
    this.context.record.waitedSec += seconds;
    this.context.record.warn({ kind: "provider-wait", message });
    const lines = [...causes.map(({ at, kind, message }) => `${at} ${kind}: ${message}`), waited];
    await writeFile(join(this.plan.dir, "gateway.log"), `${lines.join("\n")}\n`);
  }

  /** As in Harbor, tests may read what a model did. */
  async #shareTrajectory(): Promise<void> {
    await this.saveTrajectory();
    const target = `${sandboxPaths.agentLogs}/trajectory.json`;
    const file = { kind: "file", source: this.#trajectory.path, target } as const;
    await uploadToLogs(this.environment.current.sandbox, [file], this.context.control.signal);
  }
}
