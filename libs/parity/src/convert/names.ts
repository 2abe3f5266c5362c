import { sha256, usageError } from "@benchgate/task";
import picomatch from "picomatch";

const LONGEST_NAME = 100;

/**
 * A folder's name for each instance. Names that would meet, on a disk that ignores case too, all get a
 * part of their id's hash. So a name depends on neither the order nor the filter.
 */
export function taskNames(instances: readonly string[]): Map<string, string> {
  const plain = (id: string): string =>
    id
      .replace(/[^\w.-]+/g, "-")
      .replace(/^[.-]+|\.+$/g, "")
      .slice(0, LONGEST_NAME) || "task";
  const hashed = (id: string): string => `${plain(id)}-${sha256(id).slice(0, 12)}`;
  const ids = [...new Set(instances)];
  const uses = new Map<string, number>();
  for (const name of ids.flatMap((id) => [plain(id), hashed(id)]))
    uses.set(name.toLowerCase(), (uses.get(name.toLowerCase()) ?? 0) + 1);
  return new Map(ids.map((id) => [id, uses.get(plain(id).toLowerCase()) === 1 ? plain(id) : hashed(id)]));
}

export interface Selection {
  /** Globs. An item is taken if any of its names matches one. */
  include?: readonly string[];
  exclude?: readonly string[];
  /** Applies last. */
  limit?: number;
}

export function matcherOf<T>(glob: string, namesOf: (item: T) => string[]): (item: T) => boolean {
  const matches = glob === "" ? () => false : picomatch(glob, { bash: true, dot: true });
  return (item) => namesOf(item).some((name) => name === glob || matches(name));
}

/** Filters as Harbor does. A glob to include that matches nothing is a mistake, and an error. */
export function select<T>(
  items: readonly T[],
  namesOf: (item: T) => string[],
  { include = [], exclude = [], limit }: Selection,
): T[] {
  const matcher = (glob: string): ((item: T) => boolean) => matcherOf(glob, namesOf);
  const idle = include.find((glob) => !items.some(matcher(glob)));
  if (idle !== undefined) {
    const examples = items.slice(0, 3).map((item) => namesOf(item)[0]);
    throw usageError(
      "no-match",
      `No name matches ${JSON.stringify(idle)}. They look like: ${examples.join(", ")}.`,
    );
  }
  const [wanted, unwanted] = [include.map(matcher), exclude.map(matcher)];
  const taken = items.filter(
    (item) => (wanted.length === 0 || wanted.some((has) => has(item))) && !unwanted.some((has) => has(item)),
  );
  if (taken.length === 0) throw usageError("no-match", "The filters leave nothing. Loosen them.");
  return taken.slice(0, limit);
}
