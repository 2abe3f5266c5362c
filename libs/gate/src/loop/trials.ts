import { join } from "node:path";
import type { Auditor } from "@benchgate/audit";
import {
  planTrials,
  type Audited,
  type CallControl,
  type JobTask,
  type Run,
  type TrialPlan,
} from "@benchgate/runner";
import type { OpenStore, Store } from "@benchgate/store";
import type { Trial } from "@benchgate/task";
import { defaultRetry, type RunSettings } from "@benchgate/trial";

/** Runs one gate's trials and audits. The trials make one job. No sandbox is needed until the first is asked for. */
export class GateTrials {
  #job: Promise<{ sandbox: string; store: Store }> | undefined;
  /** By id. A second run would replace the first one's folder. */
  readonly #ran = new Map<string, Trial>();
  readonly #baseSettings: RunSettings;

  constructor(
    private readonly run: Run,
    private readonly runDir: string,
    private readonly settings: RunSettings,
    baseRoot: string,
    private readonly openStore: OpenStore,
    private readonly auditor: Auditor,
    private readonly control: CallControl,
  ) {
    this.#baseSettings = { ...settings, repositoryRoot: baseRoot };
  }

  /** One call at a time. */
  async runAll(plan: Pick<TrialPlan, "tasks" | "agents" | "attempts" | "skip">): Promise<Trial[]> {
    const { settings } = this;
    const { config } = settings;
    const { sandbox, store } = await this.#open();
    const specs = planTrials({ ...plan, sandbox, settings });
    const toRun = specs.filter(({ identity }) => !this.#ran.has(identity.id));
    const ended = await this.run.trials.run(toRun, { store, config, sandbox, retry: defaultRetry(config) });
    const byId = new Map(ended.map((trial) => [trial.id, this.#inRepository(trial)]));
    return specs.flatMap(({ identity: { id }, skip }) => {
      const trial = this.#ran.get(id) ?? byId.get(id);
      if (trial && !skip) this.#ran.set(id, trial);
      return trial ?? [];
    });
  }

  /** `known` are the trials that the head's version has had. */
  async audit(task: JobTask, version: "head" | "base", known: readonly Trial[]): Promise<Audited> {
    const { sandbox } = await this.#open();
    const settings = version === "head" ? this.settings : this.#baseSettings;
    const dir = join(this.runDir, version === "head" ? "audit" : "audit-of-base");
    return this.auditor.audit({ task, known, settings, sandbox, dir }, this.control, this.run.scheduler);
  }

  async close(): Promise<void> {
    const job = await this.#job?.catch(() => undefined);
    await job?.store.close(this.control.signal.aborted);
  }

  #open(): Promise<{ sandbox: string; store: Store }> {
    const { settings } = this;
    return (this.#job ??= this.run.prepare(settings.config, settings.foreign).then((sandbox) => {
      const [dir, startedAt] = [join(this.runDir, "job"), new Date().toISOString()];
      return { sandbox, store: this.openStore({ dir, settings, sandbox, startedAt }) };
    }));
  }

  /** The checkout is gone when the gate ends, so a message names the file in the repository. */
  #inRepository(trial: Trial): Trial {
    const { error } = trial;
    if (!error) return trial;
    const message = error.message.replaceAll(`${this.settings.repositoryRoot}/`, "");
    return { ...trial, error: { ...error, message } };
  }
}
