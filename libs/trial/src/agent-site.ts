import { join } from "node:path";
import type { Duplex } from "node:stream";
import {
  sandboxPaths,
  uploadToLogs,
  type GatewaySession,
  type Image,
  type Upload,
} from "@benchgate/registry";
import { turnsOf, type Task } from "@benchgate/task";
import { agentPolicies, type Policies } from "./network.js";
import { agentPlace } from "./place.js";
import { prepareSandbox, requireSkills } from "./prepare.js";
import type { TrialScope } from "./scope.js";
import type { Site } from "./site.js";
import { fixturesOf, NO_FIXTURES, presentFixtures, type TestFixtures } from "./test-fixtures.js";
import { snapshotWork, survey, type Survey, type Work } from "./work-snapshot.js";

/** The sandbox that the agent works in. One serves all steps, unless it is lost and a snapshot replaces it. */
export class AgentSite {
  /** The present step's way to its model, if the sandbox is to reach it. */
  session: GatewaySession | null = null;
  /** Where the sandbox reaches that. */
  channelUrl: string | null = null;
  /** What `/tests` held before the present step's agent. */
  fixtures: TestFixtures = NO_FIXTURES;
  /** Whether to verify again after a failure of ours. Other agents' whole trials are cheap to run again. */
  readonly keepsWork: boolean;
  /** The network looks at these anew for each connection, so each step's are written over them. */
  readonly #policies: Policies;
  readonly #opening: Policies;
  #site: Site | undefined;
  #needsService = false;
  #prepared = false;
  #closed = false;
  #holdsTests = false;
  #imageFixtures = NO_FIXTURES;
  /** The sandbox before anything of the task ran in it. */
  #atFirst: Survey | null = null;

  constructor(
    private readonly task: Task,
    private readonly scope: TrialScope,
  ) {
    const { settings, submission } = scope.spec;
    this.keepsWork = scope.role === "agent" && submission === undefined && settings.config.retries > 0;
    this.#opening = policiesToOpen(turnsOf(task).map((turn) => agentPolicies(turn, settings.config.network)));
    this.#policies = { ...this.#opening };
  }

  get current(): Site {
    if (!this.#site) throw new Error("The agent's sandbox has not been started.");
    return this.#site;
  }

  /** True once the sandbox is removed, and no snapshot's has taken its place. */
  get isClosed(): boolean {
    return this.#closed;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.scope.tidy(() => this.current.close());
  }

  /** The phases `build` and `start`, the first time. */
  async start(): Promise<void> {
    if (this.#site) return;
    this.#needsService = this.session !== null;
    this.#site = await this.#open(this.scope.control.script?.image);
  }

  /** Readies the sandbox for a turn. What an earlier one's tests and agent left in their folders goes. */
  async prepare(turn: Task): Promise<void> {
    const { signal, script } = this.scope.control;
    const { sandbox, network } = this.current;
    await network.enter("baseline");
    Object.assign(this.#policies, agentPolicies(turn, this.scope.spec.settings.config.network));
    if (this.#prepared) {
      const emptied = (target: string, mode: number): Upload => ({
        kind: "folder",
        target,
        mode,
        replace: true,
      });
      const ofTests = this.#holdsTests ? [emptied(sandboxPaths.verifierLogs, 0o777)] : [];
      const items = [emptied(sandboxPaths.agentLogs, 0o777), ...ofTests, ...this.#imageFixtures];
      await uploadToLogs(sandbox, items, signal);
    } else {
      await this.#attach(this.current);
      await this.current.services.afterMain(sandbox);
      // A snapshot has the environment's files already, and maybe an agent's changes to them.
      await prepareSandbox(
        sandbox,
        { ...agentPlace(this.task), ...(script?.image && { uploadsFolder: false }) },
        signal,
      );
      await requireSkills(sandbox, this.task, signal);
      this.#imageFixtures = await fixturesOf(sandbox, agentPlace(this.task), this.scope, !!script?.image);
    }
    this.fixtures = this.#imageFixtures;
    this.#prepared = true;
    this.#holdsTests = !turn.verifier.separate;
  }

  /** A step's `setup.sh` may add to the fixtures. */
  async noteFixtures(): Promise<void> {
    if (this.#holdsTests) this.fixtures = await presentFixtures(this.current.sandbox, this.scope);
  }

  /** Only where `keepsWork` holds. */
  snapshot(): Promise<Work> {
    return snapshotWork(this.current, this.#atFirst, this.scope.control.signal);
  }

  /** Goes on in a new sandbox that has the snapshot's files. */
  async restore(snapshot: Image): Promise<void> {
    await this.close();
    // The network must open as it first did, for the steps to come.
    const present = { ...this.#policies };
    Object.assign(this.#policies, this.#opening);
    try {
      this.#site = await this.#open(snapshot);
    } finally {
      Object.assign(this.#policies, present);
    }
    await this.#attach(this.#site);
    this.#closed = false;
  }

  async #open(image: Image | undefined): Promise<Site> {
    const { parts, control } = this.scope;
    const mounts = (await parts.agent.mounts?.(control.signal)) ?? [];
    const place = agentPlace(this.task);
    return this.scope.open({
      place,
      policies: this.#policies,
      needsService: this.#needsService,
      mounts,
      image,
      logsDir: join(control.dir, "services"),
    });
  }

  async #attach({ sandbox, network }: Site): Promise<void> {
    const serve = (connection: Duplex): void =>
      this.session ? this.session.serve(connection) : void connection.destroy();
    const maySnapshot = this.keepsWork && turnsOf(this.task).some(({ verifier }) => !verifier.separate);
    [this.channelUrl, this.#atFirst] = await Promise.all([
      network.attach(sandbox, this.#needsService ? serve : undefined),
      // Without it the trial goes on, with no snapshot.
      maySnapshot ? survey(sandbox, this.scope.control.signal).catch(() => null) : null,
    ]);
  }
}

/** A network that opens with these can enforce every turn's: it has a proxy if any phase differs from the baseline. */
function policiesToOpen(turns: readonly Policies[]): Policies {
  return turns.reduce((sofar, { baseline, agent, verifier }) => ({
    baseline,
    agent:
      [sofar.agent, sofar.verifier, agent, verifier].find(({ mode }) => mode !== baseline.mode) ?? baseline,
    verifier: verifier.mode === "public" ? sofar.verifier : verifier,
  }));
}
