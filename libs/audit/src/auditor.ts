import { join } from "node:path";
import type { Config } from "@benchgate/config";
import {
  asCached,
  isSound,
  planTrials,
  type JobTask,
  type RunContext,
  type Audited,
} from "@benchgate/runner";
import { auditSchema, trialSchema, type Task, type Trial } from "@benchgate/task";
import { withTimeLimit, providerOf, hasOuterState, type RunSettings } from "@benchgate/trial";
import pLimit, { type LimitFunction } from "p-limit";
import { z } from "zod";
import { examine } from "./examine.js";
import { auditFindings } from "./findings.js";
import { AuditTrials } from "./trials.js";

const examinedSchema = z.object({
  audit: auditSchema,
  freeTrials: z.array(trialSchema),
  disturbed: z.boolean(),
});
type Examined = z.infer<typeof examinedSchema>;

/** In an outage every probe fails and every mutant is caught, so an audit that shows a sign of one is not kept. */
function isSoundAudit({ audit, freeTrials, disturbed }: Examined, config: Config): boolean {
  const ran = freeTrials.filter(({ status }) => status !== "skipped");
  const oracles = ran.filter(({ agent }) => agent === "oracle");
  const flaky = auditFindings(audit, oracles, config).some(({ rule }) => rule === "flaky-oracle");
  return !disturbed && !flaky && ran.every((trial) => isSound(trial, config));
}

function reused({ audit, freeTrials, disturbed }: Examined): Examined {
  return {
    audit: { ...audit, cached: true },
    freeTrials: freeTrials.map((trial) => asCached(trial, {})),
    disturbed,
  };
}

/** Audits tasks of one run, with one limit on the trials at a time. */
export class Auditor {
  readonly #trialLimit: LimitFunction;
  /** Each audit under way holds a snapshot. */
  readonly #taskLimit: LimitFunction;

  constructor(
    private readonly settings: RunSettings,
    private readonly sandbox: string,
    private readonly dir: string,
    private readonly context: RunContext,
  ) {
    this.#trialLimit = pLimit(settings.config.concurrency);
    this.#taskLimit = pLimit(settings.config.concurrency);
  }

  /** Whether the task's tests run where the agent did. */
  shares(task: Task): boolean {
    return !task.verifier.separate && (!this.settings.config.separateVerifier || hasOuterState(task));
  }

  /** It rejects on a failure of ours. */
  audit(given: JobTask, known: readonly Trial[] = []): Promise<Audited> {
    const { settings, sandbox, context } = this;
    const { config } = settings;
    const jobTask = { ...given, reading: withTimeLimit(given.reading, config) };
    if (context.fleet)
      return context.fleet.audit({ task: jobTask, known, settings, sandbox, dir: this.dir }, context);
    return this.#taskLimit(async () => {
      const [like] = planTrials({
        tasks: [jobTask],
        agents: [{ agent: "oracle", model: null, needs: null }],
        attempts: 1,
        sandbox,
        settings,
      });
      const { task } = jobTask.reading;
      if (!like || !task) throw new Error("Only a task that loads can be audited.");
      const dir = join(this.dir, like.identity.name);
      const work = async (): Promise<Examined> =>
        examine(task, known, {
          trials: new AuditTrials(like, dir, this.#trialLimit, context),
          oracle: await context.registry.get("agents", "oracle"),
          provider: await providerOf(sandbox, config, context.registry),
          config,
        });
      const { oracleMin, nopMax } = config.gate;
      const also = [
        "audit",
        config.audit,
        oracleMin,
        nopMax,
        known.map(({ agent, reward }) => [agent, reward]),
      ];
      const sound = (examined: Examined): boolean => isSoundAudit(examined, config);
      const reuse = { also, dir, signal: context.signal, schema: examinedSchema, sound, reused };
      const { audit, freeTrials } = await context.cache.through(like, reuse, work);
      const oracles = freeTrials.filter(({ agent }) => agent === "oracle");
      return { audit, freeTrials, findings: auditFindings(audit, oracles, config) };
    });
  }
}
