import { join } from "node:path";
import type { Duplex } from "node:stream";
import { uploadToLogs } from "@benchgate/kit";
import { sandboxPaths, type GatewaySession, type Image, type Upload } from "@benchgate/registry";
import { stepTasks, type Task } from "@benchgate/task";
import { agentSourceOf } from "../spec/environment-source.js";
import { agentPolicies, type Policies } from "../spec/network.js";
import { prepareSandbox, requireSkills } from "../start/prepare.js";
import { startEnvironment, type RunningEnvironment } from "../start/running-environment.js";
import { copyFixtures, fixturesOf, NO_FIXTURES, type TestFixtures } from "../start/test-fixtures.js";
import type { TrialContext } from "../state/context.js";
import { readState, snapshotWork, type KeptWork, type SandboxState } from "./work-snapshot.js";

/** The sandbox that the agent works in. One serves all steps, unless it is lost and a snapshot replaces it. */
export class AgentEnvironment {
  /** The present step's gateway session, if the sandbox is to reach it. */
  session: GatewaySession | null = null;
  /** Where the sandbox reaches the session. */
  channelUrl: string | null = null;
  /** What `/tests` held before the present step's agent. */
  fixtures: TestFixtures = NO_FIXTURES;
  /** True once the sandbox is removed, and no snapshot's has taken its place. */
  isClosed = false;
  /** Whether to verify again after a failure of ours. Other agents' whole trials are cheap to run again. */
  readonly keepsWork: boolean;
  /** The network reads this object for each connection, so each step writes its own policies into it. */
  readonly #policies: Policies;
  readonly #openingPolicies: Policies;
  #running: RunningEnvironment | undefined;
  #needsService = false;
  #prepared = false;
  #holdsTests = false;
  #imageFixtures = NO_FIXTURES;
  /** The sandbox before anything of the task ran in it. */
  #initialState: SandboxState | null = null;

  constructor(
    readonly task: Task,
    private readonly context: TrialContext,
  ) {
    const { settings, submission } = context.spec;
    this.keepsWork = context.role === "agent" && submission === undefined && settings.config.retries > 0;
    this.#openingPolicies = policiesToOpen(
      stepTasks(task).map((step) => agentPolicies(step, settings.config.network)),
    );
    this.#policies = { ...this.#openingPolicies };
  }

  get current(): RunningEnvironment {
    if (!this.#running) throw new Error("The agent's sandbox has not been started.");
    return this.#running;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.context.tryCleanUp(() => this.current.close());
  }

  /** The phases `build` and `start`, the first time. */
  async start(): Promise<void> {
    if (this.#running) return;
    this.#needsService = this.session !== null;
    this.#running = await this.#open(this.context.control.script?.image);
  }

  /** Readies the sandbox for a step. It removes what the last step's tests and agent left in their folders. */
  async prepare(step: Task): Promise<void> {
    const { signal, script } = this.context.control;
    const { source, sandbox, network, services } = this.current;
    await network.enter("baseline");
    Object.assign(this.#policies, agentPolicies(step, this.context.spec.settings.config.network));
    if (this.#prepared) {
      const emptied = (target: string): Upload => ({ kind: "folder", target, mode: 0o777, replace: true });
      const ofTests = this.#holdsTests ? [emptied(sandboxPaths.verifierLogs)] : [];
      const items = [emptied(sandboxPaths.agentLogs), ...ofTests, ...this.#imageFixtures];
      await uploadToLogs(sandbox, items, signal);
    } else {
      await this.#attach(this.current);
      await services.afterMain(sandbox);
      // A snapshot has the environment's files already, and maybe an agent's changes to them.
      await prepareSandbox(sandbox, script?.image ? { ...source, uploadsFolder: false } : source, signal);
      await requireSkills(sandbox, this.task, signal);
      this.#imageFixtures = await fixturesOf(this.current, this.context, script?.image !== undefined);
    }
    this.fixtures = this.#imageFixtures;
    this.#prepared = true;
    this.#holdsTests = !step.verifier.separate;
  }

  /** A step's `setup.sh` may add to the fixtures. */
  async noteFixtures(): Promise<void> {
    if (!this.#holdsTests) return;
    const { context } = this;
    this.fixtures = await copyFixtures(this.current.sandbox, context.scratchFolder(), context.control.signal);
  }

  /** Keeps the agent's work. Call it only where `keepsWork` holds. */
  snapshot(): Promise<KeptWork> {
    return snapshotWork(this.current, this.#initialState, this.context.control.signal);
  }

  /** Goes on in a new sandbox that has the snapshot's files. */
  async restore(snapshot: Image): Promise<void> {
    await this.close();
    // The network must open as it first did, for the steps to come.
    const present = { ...this.#policies };
    Object.assign(this.#policies, this.#openingPolicies);
    try {
      this.#running = await this.#open(snapshot);
    } finally {
      Object.assign(this.#policies, present);
    }
    await this.#attach(this.#running);
    this.isClosed = false;
  }

  async #open(snapshot: Image | undefined): Promise<RunningEnvironment> {
    const { agent, control } = this.context;
    const request = {
      source: agentSourceOf(this.task),
      policies: this.#policies,
      logsDir: join(control.dir, "services"),
      needsService: this.#needsService,
      mounts: (await agent.mounts?.(control.signal)) ?? [],
      snapshot,
    };
    return startEnvironment(request, this.context);
  }

  async #attach({ sandbox, network }: RunningEnvironment): Promise<void> {
    const serve = (connection: Duplex): void =>
      this.session ? this.session.serve(connection) : void connection.destroy();
    const maySnapshot = this.keepsWork && stepTasks(this.task).some(({ verifier }) => !verifier.separate);
    [this.channelUrl, this.#initialState] = await Promise.all([
      network.attach(sandbox, this.#needsService ? serve : undefined),
      // Without the state the trial goes on, with no snapshot.
      maySnapshot ? readState(sandbox, this.context.control.signal).catch(() => null) : null,
    ]);
  }
}

/** A network that opens with these can enforce every step's: it has a proxy if any phase differs from the baseline. */
function policiesToOpen(steps: readonly Policies[]): Policies {
  return steps.reduce((sofar, { baseline, agent, verifier }) => ({
    baseline,
    agent:
      [sofar.agent, sofar.verifier, agent, verifier].find(({ mode }) => mode !== baseline.mode) ?? baseline,
    verifier: verifier.mode === "public" ? sofar.verifier : verifier,
  }));
}
