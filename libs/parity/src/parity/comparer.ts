import { mkdir, readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Evaluation, Submission, Upstream } from "@benchgate/registry";
import type { CallControl, Fleet } from "@benchgate/runner";
import {
  comparisonSchema,
  digestFile,
  digestTask,
  ifExists,
  infrastructureError,
  SCHEMA_VERSION,
  sha256,
  toFailure,
  usageError,
  writeJsonAtomic,
  type Comparison,
  type ConvertOutput,
  type Failure,
  type ParityOutput,
  type BenchgateEvent,
} from "@benchgate/task";
import pLimit, { type LimitFunction } from "p-limit";
import type { Conversion } from "../convert/conversion.js";
import type { Selection } from "../convert/names.js";
import { SOURCE_FILE } from "../convert/write-task.js";
import type { Scorer, ScoreRequest } from "../score/scorer.js";
import { compare } from "./compare.js";

/** What to give both sides. Paths are absolute. */
export type ParitySubject =
  { submission: Submission } | { run: string } | { sweep: true } | { published: string };

export interface ParityRequest {
  conversion: Conversion;
  subject: ParitySubject;
  selection: Selection;
  /** Holds the record, and all that a later call needs to go on where this one stopped. */
  dir: string;
  concurrency: number;
  /** Whatever else a score depends on. A stored comparison is used again only while this is the same. */
  settings: unknown;
  /** What our side scores each submission with. */
  scoring: Pick<ScoreRequest, "config" | "configFile" | "repositoryRoot">;
}

/** With a fleet: the limits on our side, which runs on workers, and on upstream's, which runs here. */
type SideLimits = Record<"ours" | "upstream", LimitFunction>;

function needsUpstream(ours: Evaluation | Failure): boolean {
  return !("owner" in ours) || ours.owner === "task";
}

/** Makes the comparisons of one call. */
export class Comparer {
  readonly #tasks = new Map<string, ConvertOutput["tasks"][number]>();
  readonly #notices = new Set<string>();
  readonly #mistake = new AbortController();

  constructor(
    private readonly request: ParityRequest,
    private readonly upstream: Upstream,
    private readonly scratchDir: string,
    private readonly scorer: Scorer,
    private readonly control: CallControl,
  ) {}

  async compareAll(fleet: Fleet | null): Promise<Pick<ParityOutput, "total" | "comparisons">> {
    const { subject } = this.request;
    if ("published" in subject) return this.#rescore(subject.published);
    const { signal, onEvent } = this.control;
    const submissions = await this.#submissions(subject);
    const instances = [...new Set(submissions.map(({ instance }) => instance))];
    const converted = await this.request.conversion.write(instances, join(this.request.dir, "tasks"), true);
    for (const task of converted.tasks) this.#tasks.set(task.instance, task);
    const total = submissions.length;
    const startedAt = performance.now();
    let [done, ran] = [0, 0];

    // Where an instance brings an image, only one is on the disk at a time.
    const here = pLimit(this.upstream.prepare ? 1 : this.request.concurrency);
    const slots = await fleet?.slots(this.control);
    // With a fleet, every comparison starts, and each of its sides waits for its own turn.
    const limits = slots === undefined ? null : { ours: pLimit(slots), upstream: here };
    const limit = limits ? pLimit(Infinity) : here;
    const comparisons = await limit.map(submissions, async (submission, index) => {
      if (signal.aborted) return [];
      const key = await (limits?.ours(() => this.#keyOf(submission)) ?? this.#keyOf(submission));
      const stored = await this.#stored(key);
      const comparison = stored ?? (await this.#compare(submission, key, index, limits));
      if (comparison.error?.kind === "interrupted") return [];
      done += 1;
      if (!stored) ran += 1;
      else if (done - ran === 1)
        onEvent({
          type: "notice",
          message: `Comparisons that ${this.request.dir} holds already are not run again.`,
        });
      const secondsLeft = ran > 0 ? (((performance.now() - startedAt) / ran) * (total - done)) / 1000 : null;
      onEvent({ type: "compared", comparison, done, total, secondsLeft });
      return [comparison];
    });
    return { total, comparisons: comparisons.flat() };
  }

  async #submissions(subject: Exclude<ParitySubject, { published: string }>): Promise<Submission[]> {
    const { conversion, selection } = this.request;
    if ("submission" in subject) return [subject.submission];
    if ("run" in subject)
      return this.#chosen(await this.upstream.submissionsIn(subject.run, this.scratchDir), subject.run);
    const path = join(this.scratchDir, "stub");
    await mkdir(path);
    await this.upstream.writeStub(path);
    return conversion.select(selection).map((instance) => ({ instance, path }));
  }

  #chosen<T extends { instance: string }>(found: readonly T[], where: string): T[] {
    const { conversion, selection } = this.request;
    const { limit, ...filters } = selection;
    const filtered = Boolean(filters.include?.length) || Boolean(filters.exclude?.length);
    const wanted = new Set(conversion.select(filters));
    const chosen = found.filter(({ instance }) => !filtered || wanted.has(instance)).slice(0, limit);
    if (chosen.length === 0)
      throw usageError(
        "no-match",
        `${where} holds nothing of ${conversion.adapter} to compare. Check the path and the filters.`,
      );
    return chosen;
  }

  async #rescore(folder: string): Promise<Pick<ParityOutput, "total" | "comparisons">> {
    const scored = await this.upstream.rescore?.(folder, this.control.signal);
    if (!scored)
      throw usageError(
        "unsupported",
        `The adapter ${this.request.conversion.adapter} cannot score published results again.`,
      );
    const comparisons = this.#chosen(scored, folder).map(({ instance, ours, upstream }) => ({
      instance,
      submission: null,
      ...compare(ours, upstream),
    }));
    return { total: comparisons.length, comparisons };
  }

  async #keyOf({ instance, path }: Submission): Promise<string> {
    const task = this.#tasks.get(instance);
    // It holds the version, and the hash of every file.
    const source = task?.path && !task.error ? await digestFile(join(task.path, SOURCE_FILE)) : null;
    const content = (await stat(path)).isDirectory() ? await digestTask(path) : await digestFile(path);
    return sha256(JSON.stringify([source, content, this.request.settings]));
  }

  async #stored(key: string): Promise<Comparison | undefined> {
    const text = await ifExists(readFile(this.#fileOf(key), "utf8"));
    return text === null ? undefined : comparisonSchema.safeParse(JSON.parse(text)).data;
  }

  /** An error is never stored, so the next call tries again. */
  async #compare(
    submission: Submission,
    key: string,
    index: number,
    limits: SideLimits | null,
  ): Promise<Comparison> {
    const { signal } = this.control;
    const named = {
      instance: submission.instance,
      submission: submission.path.startsWith(this.scratchDir) ? null : submission.path,
    };
    const scratchDir = join(this.scratchDir, `upstream-${index}`);
    const score = (): Promise<Evaluation | Failure> => {
      this.#throwIfStopped();
      return this.#ours(submission, `${key.slice(0, 8)}-${index}`);
    };
    const withImage = async (scored?: Evaluation | Failure): Promise<Comparison> => {
      this.#throwIfStopped();
      const release = await this.upstream.prepare?.(submission.instance, signal);
      try {
        await mkdir(scratchDir);
        const ours = scored ?? (await score());
        const theirs = needsUpstream(ours)
          ? await this.upstream.evaluate(submission, scratchDir, signal)
          : null;
        const comparison = { ...named, ...compare(ours, theirs) };
        signal.throwIfAborted();
        if (comparison.outcome !== "error")
          await writeJsonAtomic(this.#fileOf(key), { schemaVersion: SCHEMA_VERSION, ...comparison });
        return comparison;
      } finally {
        await rm(scratchDir, { recursive: true, force: true });
        await release?.();
      }
    };
    try {
      if (!limits) return await withImage();
      const scored = await limits.ours(score);
      return needsUpstream(scored)
        ? await limits.upstream(withImage, scored)
        : { ...named, ...compare(scored, null) };
    } catch (error) {
      const failure = toFailure(signal.aborted ? signal.reason : error);
      // A mistake in the call, such as a missing evaluator, would be the same for every instance.
      if (failure.owner === "usage") {
        this.#mistake.abort(error);
        throw error;
      }
      return { ...named, ...compare(failure, null) };
    }
  }

  #throwIfStopped(): void {
    this.control.signal.throwIfAborted();
    this.#mistake.signal.throwIfAborted();
  }

  /** Each comparison is a job of its own, so its queue says nothing, and its notices repeat. */
  readonly #passNewNotice = (event: BenchgateEvent): void => {
    if (event.type !== "notice" || this.#notices.has(event.message)) return;
    this.#notices.add(event.message);
    this.control.onEvent(event);
  };

  async #ours({ instance, path }: Submission, suffix: string): Promise<Evaluation | Failure> {
    const { dir } = this.request;
    const task = this.#tasks.get(instance);
    if (!task?.path || task.error) return task?.error ?? toFailure(new Error("Nothing was converted"));
    const job = { jobsDir: join(dir, "jobs"), jobName: `${task.name}-${suffix}` };
    await rm(join(job.jobsDir, job.jobName), { recursive: true, force: true });
    const { jobDir, trials } = await this.scorer.score(
      { task: task.path, submission: path, ...job, ...this.request.scoring },
      { signal: this.control.signal, onEvent: this.#passNewNotice },
    );
    const [trial] = trials;
    if (!trial) throw infrastructureError("internal", "No trial ran.");
    return trial.error ?? this.upstream.ours(instance, trial, join(jobDir, trial.name, "verifier"));
  }

  #fileOf(key: string): string {
    return join(this.request.dir, "comparisons", `${key.slice(0, 32)}.json`);
  }
}
