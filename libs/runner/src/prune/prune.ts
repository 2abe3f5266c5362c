import type { Registry, Services } from "@benchgate/registry";
import { messageOf, SCHEMA_VERSION, type PruneOutput } from "@benchgate/task";
import { neededDataSets } from "../job/unfinished.js";
import type { Leases } from "../run/leases.js";
import { DATA_SET, itemsIn, type Item } from "./stored.js";

export interface PruneRequest {
  /** What was last used before this time goes. */
  usedBefore: number;
  /** Then the least recently used goes, until the rest fits. */
  maxBytes: number;
  dryRun: boolean;
}

export class Pruner {
  constructor(
    private readonly leases: Leases,
    private readonly registry: Registry,
    private readonly services: Services,
  ) {}

  /** Removes what dead runs left, then what is old or does not fit. No run starts meanwhile. */
  prune({ usedBefore, maxBytes, dryRun }: PruneRequest, signal: AbortSignal): Promise<PruneOutput> {
    const { leases, registry, services } = this;
    return leases.withNoneStarting(signal, async () => {
      const notices = dryRun ? [] : await leases.sweep();
      const live = await leases.live();
      const all = [...(await itemsIn(services.home)), ...(await imagesOf(registry, notices))];
      const inUse = ({ shared, name }: Item): boolean => (shared ? live.length > 0 : live.includes(name));
      const needed = await neededDataSets(services.home);
      const removed: PruneOutput["removed"] = [];
      let [keptBytes, spared] = [all.reduce((sum, { bytes }) => sum + bytes, 0), 0];
      for (const item of all.toSorted((a, b) => a.usedAt - b.usedAt)) {
        if (signal.aborted || (item.usedAt >= usedBefore && keptBytes <= maxBytes)) break;
        if (inUse(item)) {
          spared += 1;
          continue;
        }
        const { kind, name, bytes, usedAt } = item;
        const job = kind === DATA_SET ? needed.get(name) : undefined;
        if (job !== undefined) {
          notices.push(
            `The data set ${name} stays, since the job ${job} is unfinished. Resume or delete that job.`,
          );
          continue;
        }
        try {
          if (!dryRun) await item.remove();
          removed.push({ kind, name, bytes, usedAt: new Date(usedAt).toISOString() });
          keptBytes -= bytes;
        } catch (error) {
          notices.push(`The ${kind} ${name} stays: ${messageOf(error)}`);
        }
      }
      if (spared > 0)
        notices.push(`A run is under way and may need ${spared} of the rest. Prune again when it has ended.`);
      const freedBytes = removed.reduce((sum, { bytes }) => sum + bytes, 0);
      return { schemaVersion: SCHEMA_VERSION, dryRun, removed, freedBytes, keptBytes, notices };
    });
  }
}

async function imagesOf(registry: Registry, notices: string[]): Promise<Item[]> {
  const items: Item[] = [];
  for (const { name } of registry.list("sandboxes")) {
    // A provider that is not installed, or needs options, has kept nothing here.
    const provider = await registry.get("sandboxes", name).catch(() => null);
    try {
      for (const image of (await provider?.stored?.()) ?? [])
        items.push({ ...image, remove: () => image.remove(), kind: `${name} image`, shared: true });
    } catch (error) {
      notices.push(`The images of ${name} stay: ${messageOf(error)}`);
    }
  }
  return items;
}
