import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Score } from "@benchgate/registry";
import { toFailure, type SeparateVerifier } from "@benchgate/task";
import { defaultRetry, waitBeforeRetry } from "../job/retry.js";
import type { AgentSite } from "./agent-site.js";
import type { Artifacts } from "./artifacts.js";
import { askVerifier } from "./ask-verifier.js";
import type { Logs } from "./logs.js";
import { verifierPolicies } from "./network.js";
import { verifierPlace } from "./place.js";
import { verifierNameOf } from "./parts.js";
import { prepareSandbox } from "./prepare.js";
import type { TrialScope } from "./scope.js";
import type { Site } from "./site.js";
import type { TurnPlan } from "./turn.js";

/** The phase `verify`. Work that was paid for is verified again, in a new sandbox, after a failure of ours. */
export class Verification {
  constructor(
    private readonly plan: TurnPlan,
    private readonly agents: { site: AgentSite; artifacts: Artifacts; logs: Logs },
    private readonly scope: TrialScope,
  ) {}

  async score(): Promise<Score> {
    const { site, logs } = this.agents;
    const { separate } = this.plan.task.verifier;
    if (separate) {
      this.scope.record.warn(...(await logs.finish()));
      if (this.plan.isLast) await site.current.close();
      const apart = (): Promise<Score> => this.#verifyApart(separate);
      return site.keepsWork ? this.#retrying(apart, apart, "its artifacts") : apart();
    }

    const inPlace = (): Promise<Score> => this.#verify(site.current);
    if (!site.keepsWork) return inPlace();
    const work = await this.scope.record.phase("collect", () => site.snapshot());
    if ("snapshot" in work)
      return this.#retrying(inPlace, () => site.restore(work.snapshot).then(inPlace), "a snapshot");
    return inPlace().catch((error: unknown) => {
      if (this.#waitAfter(error, 0) !== null) {
        const message = `The agent's work could not be verified again. ${work.unfit}`;
        this.scope.record.warn({ kind: "not-verified-again", message });
      }
      throw error;
    });
  }

  async #retrying(first: () => Promise<Score>, again: () => Promise<Score>, from: string): Promise<Score> {
    const { record, control } = this.scope;
    for (let tries = 0; ; tries++) {
      try {
        return await (tries === 0 ? first() : again());
      } catch (error) {
        const wait = this.#waitAfter(error, tries);
        if (wait === null) throw error;
        const whose = this.plan.step
          ? `The work of the step ${JSON.stringify(this.plan.step.name)}`
          : "The agent's work";
        const message = `${whose} was verified again from ${from}, since verifying failed on our side: ${toFailure(error).message}`;
        record.warn({ kind: "verified-again", message });
        await sleep(wait, undefined, { signal: control.signal });
        // A reward of the failed try must not pass for the next one's.
        const logsDir = join(this.plan.dir, "verifier");
        await rm(logsDir, { recursive: true, force: true });
        await mkdir(logsDir);
      }
    }
  }

  #waitAfter(error: unknown, tries: number): number | null {
    const { record, control, spec } = this.scope;
    if (control.signal.aborted) return null;
    return waitBeforeRetry(record.failed(toFailure(error)), tries, defaultRetry(spec.settings.config));
  }

  /** In a fresh sandbox, which gets nothing of the agent's but the artifacts. */
  async #verifyApart(separate: SeparateVerifier): Promise<Score> {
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
    let score: Score | undefined;
    try {
      await site.network.attach(site.sandbox);
      await site.services.afterMain(site.sandbox);
      await prepareSandbox(site.sandbox, place, scope.control.signal);
      await artifacts.restoreIn(site.sandbox);
      if (task.artifacts.length === 0 && !artifacts.manifest.some(({ status }) => status === "ok")) {
        const message =
          "Nothing reached the separate verifier. List the agent's outputs under artifacts in task.toml.";
        scope.record.warn({ kind: "no-artifacts", message });
      }
      score = await this.#verify(site);
      return score;
    } finally {
      // It makes room for the next step or try. Otherwise it goes with the trial.
      if (!isLast || !score) await scope.tidy(() => site.close());
    }
  }

  #verify(site: Site): Promise<Score> {
    const { task, dir } = this.plan;
    const { logs } = this.agents;
    const { spec, parts, record } = this.scope;
    const { signal, script } = this.scope.control;
    site.network.enter("verifier");
    const context = {
      ...site,
      task,
      submission: spec.submission ?? null,
      env: this.scope.resolve(task.verifier.env),
      timeoutSec: task.verifier.timeoutSec,
      rewardKey: spec.settings.config.rewardKey ?? null,
      logsDir: join(dir, "verifier"),
      async fetchLogs() {
        await script?.afterTests?.();
        return !task.verifier.separate && logs.fetchWithVerifiers();
      },
      signal,
    };
    return record.phase("verify", async () => {
      const score = await askVerifier(verifierNameOf(task, spec.settings.config), parts.verifier, context);
      // Tests may stop a service on purpose. One that the engine has lost is an error here.
      const failure = await site.services.failure();
      if (failure) record.warn({ kind: failure.kind, message: failure.message });
      return score;
    });
  }
}
