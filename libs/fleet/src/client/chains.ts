import { getOrAdd } from "@benchgate/task";
import type { Limit, Work } from "../shared/protocol.js";

/** The trials of one history, however large the job. */
export const BATCH = 100;
/** A batch's last trials leave slots empty, so a limited group is split over several narrow chains. */
const WIDEST_LIMITED = 10;

/** The work of one workflow. */
export interface Chain {
  batches: Work[][];
  window: number;
}

/** Work with no limit is queued all at once. The windows of a limited group's chains add up to its limit. */
export function chainsOf(work: readonly Work[], limitsOf: (id: string) => readonly Limit[]): Chain[] {
  const poolOf = pools(work.map(({ id }) => limitsOf(id)));
  const free: Work[] = [];
  const groups = new Map<Pool, Work[]>();
  for (const item of work) {
    const pool = poolOf.get(limitsOf(item.id)[0]?.group ?? "");
    (pool ? getOrAdd(groups, pool, () => []) : free).push(item);
  }
  const limitedChains = [...groups].flatMap(([{ limit }, members]) => {
    const slots = Math.min(limit, members.length);
    const count = Math.ceil(slots / WIDEST_LIMITED);
    return Array.from({ length: count }, (_, chain) => ({
      batches: batchesOf(members.filter((_member, index) => (index % slots) % count === chain)),
      window: Math.ceil((slots - chain) / count),
    }));
  });
  return [...limitedChains, ...batchesOf(free).map((batch) => ({ batches: [batch], window: batch.length }))];
}

interface Pool {
  limit: number;
}

/** By group. Groups that have a trial in common share one pool, with the lowest of their limits. */
function pools(trials: readonly (readonly Limit[])[]): Map<string, Pool> {
  const poolOf = new Map<string, Pool>();
  for (const limits of trials) {
    const known = limits.map(({ group }) => poolOf.get(group));
    if (known.every((pool) => pool && pool === known[0])) continue;
    const joined = { limit: Math.min(...limits.map(({ limit }, index) => known[index]?.limit ?? limit)) };
    for (const [group, pool] of poolOf) if (known.includes(pool)) poolOf.set(group, joined);
    for (const { group } of limits) poolOf.set(group, joined);
  }
  return poolOf;
}

function batchesOf(work: readonly Work[]): Work[][] {
  return Array.from({ length: Math.ceil(work.length / BATCH) }, (_, index) =>
    work.slice(index * BATCH, (index + 1) * BATCH),
  );
}
