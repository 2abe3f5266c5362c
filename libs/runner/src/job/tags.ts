import type { Tags } from "@benchgate/store";
import { getOrAdd, type TaskReading } from "@benchgate/task";
import type { Executor, TrialSpec } from "@benchgate/trial";
import pLimit from "p-limit";

const onLog = (): void => undefined;

/** Keeps the prebuilt and parent images that a job's scores rest on, since a name can come to stand for another. */
export class JobTags {
  readonly #ofTask = new Map<TaskReading, Promise<Map<string, string>>>();
  readonly #inTurn = pLimit(1);

  constructor(
    public kept: Tags,
    private readonly save: (tags: Tags) => Promise<void>,
    private readonly executor: Executor,
    private readonly signal: AbortSignal,
  ) {}

  /** Asks only for the images that these trials need, since the others may have been removed to make room. */
  async moved(specs: readonly TrialSpec[]): Promise<string[]> {
    const { kept, executor, signal } = this;
    const unasked = new Set(Object.keys(kept));
    const moved: string[] = [];
    for (const spec of new Map(specs.map((each) => [each.reading, each])).values()) {
      if (unasked.size === 0) break;
      // What cannot be had is the trial's to report.
      const now = await executor.tags(spec, (name) => unasked.has(name), { signal, onLog }).catch(() => []);
      for (const [name, id] of now) {
        unasked.delete(name);
        if (id !== kept[name]) moved.push(`The image ${name} changed: ${kept[name]} before, ${id} now.`);
      }
    }
    return moved;
  }

  /** Keeps the images that a worker's score rests on. It gives the names for which workers have turned out to differ. */
  add(tags: Tags): Promise<string[]> {
    return this.#inTurn(async () => {
      const idsOf = (name: string): string[] =>
        (Object.hasOwn(this.kept, name) && this.kept[name]?.split(" ")) || [];
      const added = Object.entries(tags).filter(([name, id]) => !idsOf(name).includes(id));
      if (added.length === 0) return [];
      const differing = added.map(([name]) => name).filter((name) => idsOf(name).length > 0);
      const all = {
        ...this.kept,
        ...Object.fromEntries(added.map(([name, id]) => [name, [...idsOf(name), id].join(" ")])),
      };
      await this.save(all);
      this.kept = all;
      return differing;
    });
  }

  forget(): void {
    this.kept = {};
  }

  /** The executor, with a task's tags looked up once its images are made, and kept before its first score is. */
  watching(executor: Executor): Executor {
    return {
      tags: (...args) => executor.tags(...args),
      images: async (spec, control) => {
        const images = await executor.images(spec, control);
        this.#lookUp(spec).catch(() => undefined);
        return images;
      },
      run: async (spec, control) => {
        const trial = await executor.run(spec, control);
        // The score stands even so. The task's next one tries again.
        if (trial.status === "scored") await this.#keep(spec).catch(() => this.#ofTask.delete(spec.reading));
        return trial;
      },
    };
  }

  #lookUp(spec: TrialSpec): Promise<Map<string, string>> {
    const { executor, signal } = this;
    const isNew = (name: string): boolean => !Object.hasOwn(this.kept, name);
    return getOrAdd(this.#ofTask, spec.reading, () => executor.tags(spec, isNew, { signal, onLog }));
  }

  async #keep(spec: TrialSpec): Promise<void> {
    const tags = await this.#lookUp(spec);
    await this.#inTurn(async () => {
      if ([...tags.keys()].every((name) => Object.hasOwn(this.kept, name))) return;
      const all = { ...Object.fromEntries(tags), ...this.kept };
      await this.save(all);
      this.kept = all;
    });
  }
}
