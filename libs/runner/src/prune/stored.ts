import { readdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Stored } from "@benchgate/registry";
import { diskUse, ifExists } from "@benchgate/task";

export interface Item extends Stored {
  kind: string;
  /** Whether a live run may be reading it. */
  shared: boolean;
}

export const DATA_SET = "data set";

/** What lies under `BENCHGATE_HOME` and can be removed: each path that matches is one item. */
const PLACES = [
  { kind: "cached result", folder: "results", depth: 1, shared: false },
  { kind: "run", folder: "runs", depth: 1, shared: false },
  { kind: "remote gate's log", folder: "remote", depth: 1, shared: true },
  { kind: "gate's plugin folder", folder: "plugins", depth: 1, shared: true },
  { kind: "mirror", folder: "mirrors", depth: 1, shared: true },
  { kind: DATA_SET, folder: "tasks", depth: 1, shared: true },
  { kind: "download", folder: "downloads", depth: 2, shared: true },
];

export async function itemsIn(home: string): Promise<Item[]> {
  const items: Item[] = [];
  for (const { kind, folder, depth, shared } of PLACES) {
    for (const path of await pathsUnder(join(home, folder), depth)) {
      const measured = path.endsWith(".lock") ? null : await diskUse(path);
      if (measured)
        items.push({ kind, shared, name: basename(path), ...measured, remove: () => remove(path) });
    }
  }
  return items;
}

async function pathsUnder(folder: string, depth: number): Promise<string[]> {
  const entries = (await ifExists(readdir(folder, { withFileTypes: true }))) ?? [];
  const paths = entries.map(async (entry) => {
    const path = join(folder, entry.name);
    if (depth === 1) return [path];
    return entry.isDirectory() ? pathsUnder(path, depth - 1) : [];
  });
  return (await Promise.all(paths)).flat();
}

/** It leaves its place in one step, so that a prune that is killed leaves nothing half there. */
async function remove(path: string): Promise<void> {
  const doomed = path.endsWith(".pruned") ? path : join(dirname(path), `.${basename(path)}.pruned`);
  if (doomed !== path) await rm(doomed, { recursive: true, force: true });
  await ifExists(rename(path, doomed));
  await rm(doomed, { recursive: true, force: true });
}
