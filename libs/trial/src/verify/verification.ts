import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Score, VerifierContext } from "@benchgate/registry";
import {
  GRADER_CRASHED,
  infrastructureError,
  someOf,
  taskError,
  toFailure,
  type SeparateVerifier,
} from "@benchgate/task";
import type { AgentEnvironment } from "../agent/agent-environment.js";
import type { Replay } from "../blame/blame.js";
import { asBreak, isBroken, isTaskError, type Outcome } from "../blame/breaks.js";
import { notingLines } from "../blame/test-lines.js";
import type { Artifacts } from "../collect/artifacts.js";
import type { Logs } from "../collect/logs.js";
import { defaultRetry, waitBeforeRetry } from "../retry/policy.js";
import { verifierSourceOf } from "../spec/environment-source.js";
import { verifierPolicies } from "../spec/network.js";
import { verifierNameOf } from "../spec/plugins.js";
import { prepareSandbox } from "../start/prepare.js";
import { startEnvironment, type RunningEnvironment } from "../start/running-environment.js";
import { fixturesOf, type TestFixtures } from "../start/test-fixtures.js";
import type { StepPlan, TrialContext } from "../state/context.js";
import { askVerifier } from "./ask-verifier.js";

export interface Attempt {
  outcome: Outcome;
  /** Absent if the work was not kept. */
  replay?: Replay;
}

/** The phase `verify`. Work that was paid for is verified again, in a new sandbox, after a failure of ours. */
export class Verification {
  #tried = false;

  constructor(
    private readonly plan: StepPlan,
    private readonly environment: AgentEnvironment,
    private readonly artifacts: Artifacts,
    private readonly logs: Logs,
    private readonly context: TrialContext,
  ) {}

  /** With `notesLines`, the tests note which of their lines run. */
  async run(notesLines: boolean): Promise<Attempt> {
    const { environment } = this;
    const { record } = this.context;
    const { separate } = this.plan.task.verifier;
    if (separate) {
      record.warn(...(await this.logs.finish()));
      if (this.plan.isLast) await environment.close();
      const apart: Replay = (notes) => this.#verifyApart(separate, notes);
      const replay = this.#withRetries(apart, apart, "its artifacts");
      return { outcome: await replay(notesLines), replay };
    }

    const inPlace: Replay = (notes) => this.#verify(environment.current, environment.fixtures, notes);
    if (!environment.keepsWork) return { outcome: await inPlace(notesLines).catch(asBreak) };
    const work = await record.phase("collect", () => environment.snapshot());
    if ("snapshot" in work) {
      const restored: Replay = (notes) => environment.restore(work.snapshot).then(() => inPlace(notes));
      return {
        outcome: await this.#withRetries(inPlace, restored, "a snapshot")(notesLines),
        replay: this.#withRetries(restored, restored, "a snapshot"),
      };
    }
    const outcome = await inPlace(notesLines).catch((error: unknown) => {
      if (this.#waitAfter(error, 0) !== null) {
        const message = `The agent's work could not be verified again. ${work.unfit}`;
        record.warn({ kind: "not-verified-again", message });
      }
      return asBreak(error);
    });
    return { outcome };
  }

  /** Calls `first`, and then `again` after each failure of ours that the retry policy covers. */
  #withRetries(first: Replay, again: Replay, keptAs: string): Replay {
    const { step } = this.plan;
    const { record, control } = this.context;
    const whose = step ? `The work of the step ${JSON.stringify(step.name)}` : "The agent's work";
    return async (notesLines) => {
      for (let tries = 0; ; tries++) {
        try {
          return await (tries === 0 ? first : again)(notesLines);
        } catch (error) {
          const wait = this.environment.keepsWork ? this.#waitAfter(error, tries) : null;
          if (wait === null) return asBreak(error);
          const message = `${whose} was verified again from ${keptAs}, since verifying failed on our side: ${toFailure(error).message}`;
          record.warn({ kind: "verified-again", message });
          await sleep(wait, undefined, { signal: control.signal });
        }
      }
    };
  }

  #waitAfter(error: unknown, tries: number): number | null {
    const { record, control, spec } = this.context;
    if (control.signal.aborted) return null;
    return waitBeforeRetry(record.failed(toFailure(error)), tries, defaultRetry(spec.settings.config));
  }

  /** Verifies in a fresh sandbox, which gets nothing of the agent's but the artifacts. */
  async #verifyApart(separate: SeparateVerifier, notesLines: boolean): Promise<Outcome> {
    const { artifacts, context } = this;
    const { task, dir, isLast } = this.plan;
    const source = verifierSourceOf(task, separate);
    const policies = verifierPolicies(task, source.settings.network, context.spec.settings.config.network);
    const logsDir = join(dir, "verifier-services");
    const environment = await startEnvironment({ source, policies, logsDir }, context);
    const { sandbox, network, services } = environment;
    let outcome: Outcome | undefined;
    try {
      await network.attach(sandbox);
      await services.afterMain(sandbox);
      await prepareSandbox(sandbox, source, context.control.signal);
      const fixtures = separate.bundlesTests ? [] : await fixturesOf(environment, context);
      await artifacts.restoreIn(sandbox);
      if (task.artifacts.length === 0 && !artifacts.manifest.some(({ status }) => status === "ok")) {
        const message =
          "Nothing reached the separate verifier. List the agent's outputs under artifacts in task.toml.";
        context.record.warn({ kind: "no-artifacts", message });
      }
      outcome = await this.#verify(environment, fixtures, notesLines);
      return outcome;
    } finally {
      // The sandbox makes room for the next step or try. If none follows, it is removed when the trial ends.
      if (!isLast || !outcome || isBroken(outcome)) await context.tryCleanUp(() => environment.close());
    }
  }

  async #verify(
    { sandbox, sandboxes, network, services }: RunningEnvironment,
    resetTests: TestFixtures,
    notesLines: boolean,
  ): Promise<Outcome> {
    const { task, dir } = this.plan;
    const { spec, dependencies, record, role } = this.context;
    const { signal, script } = this.context.control;
    const logsDir = join(dir, "verifier");
    if (this.#tried) {
      // A reward of the earlier try must not pass for this one's.
      await rm(logsDir, { recursive: true, force: true });
      await mkdir(logsDir);
    }
    this.#tried = true;
    await network.ensureWorking();
    const name = verifierNameOf(task, spec.settings.config);
    const given = this.context.resolve(task.verifier.env);
    const env = notesLines && name === "test-script" ? await notingLines(sandbox, given, signal) : given;
    await network.enter("verifier");
    const verifierContext: VerifierContext = {
      task,
      sandbox,
      sandboxes,
      submission: spec.submission ?? null,
      isControl: role === "control",
      env,
      timeoutSec: task.verifier.timeoutSec,
      rewardKey: spec.settings.config.rewardKey ?? null,
      resetTests,
      logsDir,
      fetchLogs: async () => {
        await script?.afterTests?.();
        return !task.verifier.separate && this.logs.fetchWithVerifiers();
      },
      signal,
    };
    return record.phase("verify", async () => {
      const outcome = await askVerifier(name, dependencies.verifier, verifierContext)
        .then(outcomeOf, (error: unknown) => {
          if (isTaskError(error)) return { error };
          throw error;
        })
        .finally(() => network.ensureWorking());
      // Tests may stop a service on purpose, so its failure is only a warning.
      const failure = await services.failure();
      if (failure) record.warn({ kind: failure.kind, message: failure.message });
      return unlessCutOff(outcome, network.unreachable("verifier"));
    });
  }
}

/** A log that shows a crash of the grader is only a hint. It makes the score a break, which a control judges. */
function outcomeOf(given: Score): Outcome {
  const crash = given.marks?.find(({ kind }) => kind === GRADER_CRASHED);
  const score = { ...given, marks: given.marks?.filter((mark) => mark !== crash) };
  return crash ? { error: taskError(crash.kind, crash.message), score } : { score };
}

/** A host that the tests could not reach makes the score a break, unless they gave full marks without it. */
function unlessCutOff(outcome: Outcome, unreachable: readonly string[]): Outcome {
  const { score } = outcome;
  if (unreachable.length === 0 || (score && score.reward >= 1)) return outcome;
  const message = `The tests could not reach ${someOf(unreachable)}. Check the network, and run again.`;
  return { error: infrastructureError("network-failed", message), score };
}
