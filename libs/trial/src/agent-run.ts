import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { sandboxPaths, uploadToLogs, type AgentContext, type GatewaySession } from "@benchgate/registry";
import { resolveVariables, type Note, type Trial, type Variables } from "@benchgate/task";
import { judgeEnding, markOfLockOut } from "./agent-ending.js";
import { runAgent, setUpAgent } from "./agent-phase.js";
import type { AgentSite } from "./agent-site.js";
import { openModelRoute, type ModelRoute } from "./model-access.js";
import { agentPolicies } from "./network.js";
import type { TrialScope } from "./scope.js";
import { setUpStep } from "./step-set-up.js";
import { Trajectory } from "./trajectory.js";
import type { TurnPlan } from "./turn.js";

/** The agent's part of a turn: its way to the model, the phases `setup` and `agent`, and its trajectory. */
export class AgentRun {
  /** True once the phase `agent` has begun. */
  hasStarted = false;
  readonly #trajectory: Trajectory;
  #env: Variables = {};
  #online = false;
  #route: ModelRoute | null = null;
  #spending: Pick<Trial, "usage" | "costUsd"> | null = null;

  constructor(
    private readonly plan: TurnPlan,
    private readonly site: AgentSite,
    private readonly scope: TrialScope,
  ) {
    const named = { ...scope.spec.identity, agentVersion: scope.parts.agent.version };
    this.#trajectory = new Trajectory(join(plan.dir, "agent/trajectory.json"), named, plan.task.instruction);
  }

  /** Comes before the sandbox starts, so that a missing variable or key costs no build. */
  async connect(): Promise<void> {
    const { spec, parts } = this.scope;
    this.#env = resolveVariables(spec.agent?.env ?? {}, parts.hostVariables, {
      who: "agent",
      file: "the job file",
    });
    const policy = agentPolicies(this.plan.task, spec.settings.config.network).agent;
    this.#online = policy.mode === "public";
    // Each step has a session of its own. The ledger holds them all to the trial's one budget.
    this.#route = await openModelRoute(parts.gateway, parts.agent, spec, policy, this.scope.record.spending);
    this.site.session = parts.agent.callsFromSandbox ? (this.#route?.session ?? null) : null;
  }

  async work(): Promise<void> {
    const { record } = this.scope;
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
    const { site, scope } = this;
    const { task, step, dir } = this.plan;
    const { spec, record } = scope;
    const { agent, verifier } = scope.parts;
    const { signal } = scope.control;
    const { sandbox, network } = site.current;
    const session = this.#route?.session ?? null;

    const { context, env, prepared } = await record.phase("setup", async () => {
      await site.prepare(task);
      if (step && (await setUpStep(sandbox, task, step, signal))) await site.noteFixtures();
      const context: AgentContext = {
        task,
        sandbox,
        model: spec.identity.model,
        access: this.#route?.access(site.channelUrl) ?? null,
        submission: verifier.readsSubmission ? null : (spec.submission ?? null),
        online: this.#online,
        resolveVariables: (variables) => scope.resolve(variables),
        record: (entry) => this.#trajectory.record(entry),
        logsDir: join(dir, "agent"),
        signal: session ? AbortSignal.any([signal, session.failed]) : signal,
      };
      // Behind the gateway, the sandbox never holds a model's key.
      const withheld = (session && context.access?.credentials) ?? [];
      const env = Object.fromEntries(Object.entries(this.#env).filter(([name]) => !withheld.includes(name)));
      return { context, env, prepared: await setUpAgent(agent, context, env, spec.agent?.setUpTimeoutSec) };
    });

    this.hasStarted = true;
    await network.enter("agent");
    const [ending] = await Promise.allSettled([
      record.phase("agent", () => runAgent(agent, context, env, prepared, session)),
    ]);
    await network.enter("baseline");
    return judgeEnding(ending, session);
  }

  saveTrajectory(): Promise<void> {
    return this.#trajectory.save(this.#spending);
  }

  async endSession(): Promise<void> {
    const session = this.#route?.session;
    this.site.session = null;
    if (!session || this.#spending) return;
    this.#spending = await session.close();
    this.scope.record.spend(this.#spending);
    await this.#recordWaits(session);
  }

  async #recordWaits(session: GatewaySession): Promise<void> {
    const { totalMs = 0, causes = [] } = session.waits?.() ?? {};
    const [first] = causes;
    if (!first) return;
    const seconds = Math.round(totalMs) / 1000;
    const waited = `The agent was kept waiting for ${seconds.toFixed(1)} s, which did not count against its time limit.`;
    const message = `${waited} gateway.log has each cause. The first was ${first.kind}: ${first.message}`;
    this.scope.record.waited(seconds);
    this.scope.record.warn({ kind: "provider-wait", message });
    const lines = [...causes.map(({ at, kind, message }) => `${at} ${kind}: ${message}`), waited];
    await writeFile(join(this.plan.dir, "gateway.log"), `${lines.join("\n")}\n`);
  }

  /** As in Harbor, tests may read what a model did. */
  async #shareTrajectory(): Promise<void> {
    await this.saveTrajectory();
    const target = `${sandboxPaths.agentLogs}/trajectory.json`;
    const file = { kind: "file", source: this.#trajectory.path, target } as const;
    await uploadToLogs(this.site.current.sandbox, [file], this.scope.control.signal);
  }
}
