import type { Config } from "@benchgate/config";
import type { Registry } from "@benchgate/registry";
import {
  asCached,
  isSound,
  planTrials,
  type Audited,
  type CallControl,
  type Fleet,
  type FleetAudit,
  type ResultCache,
  type Scheduler,
} from "@benchgate/runner";
import { getOrAdd } from "@benchgate/task";
import { withTimeLimit, providerOf, type RunSettings } from "@benchgate/trial";
import pLimit, { type LimitFunction } from "p-limit";
import { examinationSchema, examine, type Examination } from "./examine.js";
import { auditFindings } from "./findings.js";
import { AuditTrials } from "./trials.js";

/** In an outage every probe fails and every mutant is caught, so an audit that shows a sign of one is not kept. */
function isSoundAudit({ audit, freeTrials, disturbed }: Examination, config: Config): boolean {
  const ran = freeTrials.filter(({ status }) => status !== "skipped");
  const oracles = ran.filter(({ agent }) => agent === "oracle");
  const flaky = auditFindings(audit, oracles, config).some(({ rule }) => rule === "flaky-oracle");
  return !disturbed && !flaky && ran.every((trial) => isSound(trial, config));
}

function reused({ audit, freeTrials, disturbed }: Examination): Examination {
  return {
    audit: { ...audit, cached: true },
    freeTrials: freeTrials.map((trial) => asCached(trial, {})),
    disturbed,
  };
}

/** Audits one task at a call: from the cache, on the fleet, or on this machine. */
export class Auditor {
  /** Each audit under way holds a snapshot, so a run has only so many. Its audits share their settings. */
  readonly #limits = new WeakMap<RunSettings, LimitFunction>();

  constructor(
    private readonly registry: Registry,
    private readonly cache: ResultCache,
    private readonly fleet: Fleet | null,
    private readonly newScheduler: () => Scheduler,
  ) {}

  /** It rejects on a failure of ours. `scheduler` is the run's. A worker, whose slots the fleet counts, gives none. */
  audit(request: FleetAudit, control: CallControl, scheduler = this.newScheduler()): Promise<Audited> {
    const { task, settings } = request;
    const limited = { ...request, task: { ...task, reading: withTimeLimit(task.reading, settings.config) } };
    if (this.fleet) return this.fleet.audit(limited, control);
    const limit = getOrAdd(this.#limits, settings, () => pLimit(settings.config.concurrency));
    return limit(() => this.#auditHere(limited, control, scheduler));
  }

  async #auditHere(request: FleetAudit, control: CallControl, scheduler: Scheduler): Promise<Audited> {
    const { known, settings, sandbox } = request;
    const { config } = settings;
    const agents = [{ agent: "oracle", model: null, needs: null }];
    const [like] = planTrials({ tasks: [request.task], agents, attempts: 1, sandbox, settings });
    const { task } = request.task.reading;
    if (!like || !task) throw new Error("Only a task that loads can be audited.");
    const trials = new AuditTrials(like, request.dir, scheduler, control);
    const work = async (): Promise<Examination> => {
      const oracle = await this.registry.get("agents", "oracle");
      const provider = await providerOf(sandbox, config, this.registry);
      return examine(task, known, { trials, oracle, provider, config });
    };
    const rewards = known.map(({ agent, reward }) => [agent, reward]);
    const also = ["audit", config.audit, config.gate.oracleMin, config.gate.nopMax, rewards];
    const sound = (examined: Examination): boolean => isSoundAudit(examined, config);
    const reuse = { also, dir: trials.dir, signal: control.signal, schema: examinationSchema, sound, reused };
    const { audit, freeTrials } = await this.cache.through(like, reuse, work);
    const oracles = freeTrials.filter(({ agent }) => agent === "oracle");
    return { audit, freeTrials, findings: auditFindings(audit, oracles, config) };
  }
}
