import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { mkdir, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, trialSchema, writeFileAtomic, writeJsonAtomic, type Trial } from "@benchgate/task";
import type { TrialSpec } from "@benchgate/trial";
import { z } from "zod";
import { jobConfig, jobLock, type JobFacts } from "./job-files.js";
import { JobStats } from "./job-stats.js";
import { exceptionOf, trialConfig, trialLock, trialResult } from "./trial-files.js";

/** The job's `result.json` grows with the job, so it is rewritten less and less often. */
const SUMMARY_INTERVAL_MS = 2000;
const SUMMARY_INTERVAL_MS_PER_TRIAL = 2;

const storedSchema = z.object({ benchgate: trialSchema });

/**
 * Stores a job in Harbor's layout. A trial has finished exactly when its `result.json` exists. A trial's small
 * files are written synchronously, which takes a fraction of the time of the thread pool's round trips.
 */
export class JobFolder {
  readonly dir: string;
  readonly #stats: JobStats;
  readonly #running = new Set<string>();
  #specs: readonly TrialSpec[] = [];
  #summaryDue = 0;
  #summary: Promise<void> = Promise.resolve();

  constructor(private readonly job: JobFacts) {
    this.dir = job.dir;
    this.#stats = new JobStats(job.request?.adjustments?.metrics);
  }

  /** The result that an earlier start of the job stored, if it is whole. */
  find({ identity }: TrialSpec): Trial | null {
    try {
      const stored: unknown = JSON.parse(readFileSync(join(this.dir, identity.name, "result.json"), "utf8"));
      const trial = storedSchema.safeParse(stored).data?.benchgate;
      return trial?.id === identity.id ? trial : null;
    } catch (error) {
      // A power cut can leave a file that was renamed before its content reached the disk.
      if (codeOf(error) === "ENOENT" || error instanceof SyntaxError) return null;
      throw error;
    }
  }

  /** Records that these trials are part of the job, and which of them have their result. */
  async plan(specs: readonly TrialSpec[], ended: readonly Trial[]): Promise<void> {
    this.#specs = [...this.#specs, ...specs];
    this.#stats.planned = this.#specs.length;
    for (const trial of ended) this.#stats.add(trial);
    await mkdir(this.dir, { recursive: true });
    for (const name of await readdir(this.dir))
      if (/\.json\.\w+\.tmp$/.test(name)) await rm(join(this.dir, name), { force: true });
    this.#log(`Planned ${specs.length - ended.length} trials on ${this.job.sandbox}`);
    await writeJsonAtomic(join(this.dir, "config.json"), jobConfig(this.job, this.#specs));
    await writeFileAtomic(join(this.dir, "lock.json"), jobLock(this.job, this.#specs));
    await this.#writeSummary(null);
  }

  /** Gives an empty folder for a trial's logs, in place of any earlier try's. */
  async begin(spec: TrialSpec): Promise<string> {
    const dir = join(this.dir, spec.identity.name);
    if (this.#running.has(spec.identity.id)) this.#stats.retries += 1;
    this.#running.add(spec.identity.id);
    if (existsSync(dir)) {
      await rm(join(dir, "result.json"), { force: true });
      await rm(dir, { recursive: true, force: true });
    }
    mkdirSync(dir);
    writeFileSync(join(dir, "config.json"), jsonText(trialConfig(spec, dir)));
    writeFileSync(join(dir, "lock.json"), jsonText(trialLock(spec)));
    return dir;
  }

  async save(spec: TrialSpec, trial: Trial): Promise<void> {
    const dir = join(this.dir, trial.name);
    const exception = exceptionOf(trial);
    const ending = trial.error
      ? `${trial.error.kind}: ${trial.error.message}`
      : `${trial.status} ${trial.reward ?? ""}`;
    const lines = [
      ...trial.phases.map(({ phase, startedAt }) => `${startedAt} ${phase}`),
      ...[...trial.marks, ...trial.warnings].map(
        ({ kind, message }) => `${trial.finishedAt} ${kind}: ${message}`,
      ),
      `${trial.finishedAt} ${ending}`,
    ];
    this.#running.delete(trial.id);
    writeFileSync(join(dir, "trial.log"), `${lines.join("\n")}\n`);
    if (exception) writeFileSync(join(dir, "exception.txt"), `${exception.type}: ${exception.message}\n`);
    writeFileSync(join(dir, "result.json.tmp"), jsonText(trialResult(spec, trial, dir)));
    renameSync(join(dir, "result.json.tmp"), join(dir, "result.json"));
    this.#stats.add(trial);
    this.#log(`${trial.name} ${ending}`);
    // The trial is stored. The job's summary is written again at the end.
    if (performance.now() >= this.#summaryDue) await this.#writeSummary(null).catch(() => undefined);
  }

  /** The job counts as finished if every trial has a result, and it was not interrupted. */
  close(interrupted: boolean): Promise<void> {
    const complete = !interrupted && this.#stats.completed === this.#specs.length;
    return this.#writeSummary(complete ? new Date().toISOString() : null);
  }

  #log(message: string): void {
    try {
      appendFileSync(join(this.dir, "job.log"), `${new Date().toISOString()} ${message}\n`);
    } catch {
      // It only repeats what the trials' own files say.
    }
  }

  /** One at a time, so that an older summary never replaces a newer one. */
  #writeSummary(finishedAt: string | null): Promise<void> {
    this.#summaryDue =
      performance.now() + SUMMARY_INTERVAL_MS + SUMMARY_INTERVAL_MS_PER_TRIAL * this.#stats.completed;
    const write = (): Promise<void> => {
      this.#stats.running = this.#running.size;
      return writeJsonAtomic(join(this.dir, "result.json"), {
        schema_version: 1,
        id: this.job.settings.runId,
        started_at: this.job.startedAt,
        updated_at: new Date().toISOString(),
        finished_at: finishedAt,
        n_total_trials: this.#stats.planned,
        stats: this.#stats,
      });
    };
    return (this.#summary = this.#summary.then(write, write));
  }
}

function jsonText(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
