import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Score } from "@benchgate/registry";
import { infrastructureError, someOf, taskError, toFailure, type SeparateVerifier } from "@benchgate/task";
import type { AgentSite } from "./agent-site.js";
import type { Artifacts } from "./artifacts.js";
import { askVerifier } from "./ask-verifier.js";
import { isBroken, type Outcome } from "./blame/blame.js";
import { isBreak, isTaskError } from "./blame/breaks.js";
import { notingLines } from "./blame/test-lines.js";
import type { Logs } from "./logs.js";
import { verifierPolicies } from "./network.js";
import { verifierNameOf } from "./parts.js";
import { verifierPlace } from "./place.js";
import { prepareSandbox } from "./prepare.js";
import { defaultRetry, waitBeforeRetry } from "./retry/policy.js";
import type { TrialScope } from "./scope.js";
import type { Site } from "./site.js";
import { fixturesOf, type TestFixtures } from "./test-fixtures.js";
import type { TurnPlan } from "./turn.js";

type Try = () => Promise<Outcome>;

/** The phase `verify`. Work that was paid for is verified again, in a new sandbox, after a failure of ours. */
export class Verification {
  /** Verifies the same work in a new sandbox. Null until `run` has kept the work, and if it cannot be kept. */
  replay: (() => Promise<Outcome>) | null = null;
  #tried = false;

  constructor(
    private readonly plan: TurnPlan,
    private readonly agents: { site: AgentSite; artifacts: Artifacts; logs: Logs },
    private readonly scope: TrialScope,
  ) {}

  /** It rejects with a failure that the agent's work cannot have caused. */
  async run(): Promise<Outcome> {
    const { site, logs } = this.agents;
    const { separate } = this.plan.task.verifier;
    if (separate) {
      this.scope.record.warn(...(await logs.finish()));
      if (this.plan.isLast) await site.close();
      const apart = (): Promise<Outcome> => this.#verifyApart(separate);
      return this.#replayable(apart, apart, "its artifacts");
    }

    const inPlace = (): Promise<Outcome> => this.#verify(site.current, site.fixtures);
    if (!site.keepsWork) return inPlace().catch(asBreak);
    const work = await this.scope.record.phase("collect", () => site.snapshot());
    if ("snapshot" in work)
      return this.#replayable(inPlace, () => site.restore(work.snapshot).then(inPlace), "a snapshot");
    return inPlace().catch((error: unknown) => {
      if (this.#waitAfter(error, 0) !== null) {
        const message = `The agent's work could not be verified again. ${work.unfit}`;
        this.scope.record.warn({ kind: "not-verified-again", message });
      }
      return asBreak(error);
    });
  }

  #replayable(first: Try, again: Try, from: string): Promise<Outcome> {
    this.replay = () => this.#retrying(again, again, from);
    return this.#retrying(first, again, from);
  }

  async #retrying(first: Try, again: Try, from: string): Promise<Outcome> {
    const { record, control } = this.scope;
    for (let tries = 0; ; tries++) {
      try {
        return await (tries === 0 ? first() : again());
      } catch (error) {
        const wait = this.agents.site.keepsWork ? this.#waitAfter(error, tries) : null;
        if (wait === null) return asBreak(error);
        const whose = this.plan.step
          ? `The work of the step ${JSON.stringify(this.plan.step.name)}`
          : "The agent's work";
        const message = `${whose} was verified again from ${from}, since verifying failed on our side: ${toFailure(error).message}`;
        record.warn({ kind: "verified-again", message });
        await sleep(wait, undefined, { signal: control.signal });
      }
    }
  }

  #waitAfter(error: unknown, tries: number): number | null {
    const { record, control, spec } = this.scope;
    if (control.signal.aborted) return null;
    return waitBeforeRetry(record.failed(toFailure(error)), tries, defaultRetry(spec.settings.config));
  }

  /** In a fresh sandbox, which gets nothing of the agent's but the artifacts. */
  async #verifyApart(separate: SeparateVerifier): Promise<Outcome> {
    const { scope } = this;
    const { task, isLast } = this.plan;
    const { artifacts } = this.agents;
    const place = verifierPlace(task, separate);
    const policies = verifierPolicies(task, separate.environment.network, scope.spec.settings.config.network);
    const logsDir = join(this.plan.dir, "verifier-services");
    const site = await scope.open({
      place,
      policies,
      needsService: false,
      mounts: [],
      image: undefined,
      logsDir,
    });
    let outcome: Outcome | undefined;
    try {
      await site.network.attach(site.sandbox);
      await site.services.afterMain(site.sandbox);
      await prepareSandbox(site.sandbox, place, scope.control.signal);
      const fixtures = separate.bundlesTests ? [] : await fixturesOf(site.sandbox, place, scope);
      await artifacts.restoreIn(site.sandbox);
      if (task.artifacts.length === 0 && !artifacts.manifest.some(({ status }) => status === "ok")) {
        const message =
          "Nothing reached the separate verifier. List the agent's outputs under artifacts in task.toml.";
        scope.record.warn({ kind: "no-artifacts", message });
      }
      outcome = await this.#verify(site, fixtures);
      return outcome;
    } finally {
      // It makes room for the next step or try. Otherwise it goes with the trial.
      if (!isLast || !outcome || isBroken(outcome)) await scope.tidy(() => site.close());
    }
  }

  async #verify(site: Site, resetTests: TestFixtures): Promise<Outcome> {
    const { task, dir } = this.plan;
    const { logs } = this.agents;
    const { spec, parts, record } = this.scope;
    const { signal, script } = this.scope.control;
    const logsDir = join(dir, "verifier");
    if (this.#tried) {
      // A reward of the earlier try must not pass for this one's.
      await rm(logsDir, { recursive: true, force: true });
      await mkdir(logsDir);
    }
    this.#tried = true;
    await site.network.ensureWorking();
    const name = verifierNameOf(task, spec.settings.config);
    const given = this.scope.resolve(task.verifier.env);
    const notes = this.scope.notesTestLines && name === "test-script";
    const env = notes ? await notingLines(site.sandbox, given, signal) : given;
    await site.network.enter("verifier");
    const context = {
      ...site,
      task,
      submission: spec.submission ?? null,
      isControl: this.scope.role === "control",
      env,
      timeoutSec: task.verifier.timeoutSec,
      rewardKey: spec.settings.config.rewardKey ?? null,
      resetTests,
      logsDir,
      async fetchLogs() {
        await script?.afterTests?.();
        return !task.verifier.separate && logs.fetchWithVerifiers();
      },
      signal,
    };
    return record.phase("verify", async () => {
      const outcome = await askVerifier(name, parts.verifier, context)
        .then(outcomeOf, (error: unknown) => {
          if (isTaskError(error)) return { error };
          throw error;
        })
        .finally(() => site.network.ensureWorking());
      // Tests may stop a service on purpose. One that the engine has lost is an error here.
      const failure = await site.services.failure();
      if (failure) record.warn({ kind: failure.kind, message: failure.message });
      return unlessCutOff(outcome, site.network.unreachable("verifier"));
    });
  }
}

function asBreak(error: unknown): Outcome {
  if (isBreak(error)) return { error };
  throw error;
}

/** A log that shows a crash of the grader is only a hint. It makes the score a break, which a control judges. */
function outcomeOf(given: Score): Outcome {
  const crash = given.marks?.find(({ kind }) => kind === "grader-crashed");
  const score = { ...given, marks: given.marks?.filter((mark) => mark !== crash) };
  return crash ? { error: taskError(crash.kind, crash.message), score } : { score };
}

/** So does a host that the tests could not reach, unless they gave full marks without it. */
function unlessCutOff(outcome: Outcome, unreachable: readonly string[]): Outcome {
  const { score } = outcome;
  if (unreachable.length === 0 || (score && score.reward >= 1)) return outcome;
  const message = `The tests could not reach ${someOf(unreachable)}. Check the network, and run again.`;
  return { error: infrastructureError("network-failed", message), score };
}
