import { join } from "node:path";
import { auditSchema, trialSchema, type Audit, type Finding, type Task, type Trial } from "@benchgate/task";
import pLimit, { type LimitFunction } from "p-limit";
import { z } from "zod";
import { asCached, isSound } from "../cache/trials.js";
import { planTrials, type JobTask } from "../job/plan.js";
import type { RunContext } from "../run/run.js";
import { providerOf } from "../trial/parts.js";
import { hasOuterState } from "../trial/place.js";
import type { RunSettings } from "../trial/spec.js";
import { examine } from "./examine.js";
import { auditFindings } from "./findings.js";
import { AuditTrials } from "./trials.js";

export interface Audited {
  audit: Audit;
  /** With their default severities. */
  findings: Finding[];
  /** The oracle's and nop's. */
  freeTrials: Trial[];
}

const examinedSchema = z.object({ audit: auditSchema, freeTrials: z.array(trialSchema) });
type Examined = z.infer<typeof examinedSchema>;

function sound({ freeTrials }: Examined): boolean {
  return freeTrials.every((trial) => trial.status === "skipped" || isSound(trial));
}

function reused({ audit, freeTrials }: Examined): Examined {
  return { audit: { ...audit, cached: true }, freeTrials: freeTrials.map((trial) => asCached(trial, {})) };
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
  audit(jobTask: JobTask, known: readonly Trial[] = []): Promise<Audited> {
    const { settings, sandbox, context } = this;
    const { config } = settings;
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
      const reuse = { also, dir, signal: context.signal, schema: examinedSchema, sound, reused };
      const { audit, freeTrials } = await context.cache.through(like, reuse, work);
      const oracles = freeTrials.filter(({ agent }) => agent === "oracle");
      return { audit, freeTrials, findings: auditFindings(audit, oracles, config) };
    });
  }
}
