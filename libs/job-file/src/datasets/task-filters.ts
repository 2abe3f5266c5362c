import { matcherOf, select } from "@benchgate/parity";
import { getOrAdd } from "@benchgate/task";
import type { Dataset } from "../job/schema.js";

interface Filter {
  /** The globs that no task has matched. */
  unmatched: Set<string>;
  tookAny?: true;
  /** The errors that say why the filter left nothing of a data set. */
  refusals: unknown[];
}

/**
 * Filters the data sets of one job. As in Harbor, it is enough that one of a filter's globs matches. Data sets that
 * have the same filter, as `-i` and `-x` give them, are filtered as one.
 */
export class TaskFilters {
  readonly #filters = new Map<string, Filter>();

  select<T>(items: readonly T[], namesOf: (item: T) => string[], dataset: Dataset): T[] {
    const [globs, exclude] = [dataset.task_names ?? [], dataset.exclude_task_names ?? []];
    const limit = dataset.n_tasks ?? undefined;
    if (globs.length + exclude.length === 0) return select(items, namesOf, { limit });
    const key = JSON.stringify([globs, exclude]);
    const filter = getOrAdd(this.#filters, key, () => ({ unmatched: new Set(globs), refusals: [] }));
    const matching = globs.filter((glob) => items.some(matcherOf(glob, namesOf)));
    for (const glob of matching) filter.unmatched.delete(glob);
    try {
      const include = matching.length > 0 ? matching : globs;
      const taken = select(items, namesOf, { include, exclude, limit });
      filter.tookAny = true;
      return taken;
    } catch (error) {
      filter.refusals.push(error);
      return [];
    }
  }

  /** Throws if a filter left nothing of any of its data sets. Gives notices of filters that matched only in part. */
  check(): string[] {
    return [...this.#filters.values()].flatMap(({ unmatched, tookAny, refusals }) => {
      if (!tookAny) throw refusals[0];
      return [
        ...[...unmatched].map((glob) => `No task's name matches ${JSON.stringify(glob)} of task_names.`),
        ...(refusals.length > 0 ? [`The filters leave no task of ${refusals.length} of the data sets.`] : []),
      ];
    });
  }
}
