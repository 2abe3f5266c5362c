import { readdir, stat } from "node:fs/promises";
import { basename } from "node:path";
import type { Stored } from "@benchgate/registry";
import { diskUse, ifExists } from "@benchgate/task";
import type { Store } from "./store.js";
import { readRecipe } from "./recipe.js";

/** The store's images. A folder's time is that of its last use, and a layer counts as used after every image on top of it. */
export async function storedImages(store: Store): Promise<Stored[]> {
  const names = ((await ifExists(readdir(store.path("cache")))) ?? []).map((key) => `cache/${key}`);
  const usedAt = new Map<string, number>();
  const raise = (name: string, time: number): unknown =>
    usedAt.set(name, Math.max(usedAt.get(name) ?? 0, time));
  for (const id of names) {
    const { mtimeMs } = await stat(store.path(id));
    const { layers } = await readRecipe(store, id).catch(() => ({ layers: [] }));
    raise(id, mtimeMs);
    layers.forEach((layer, depth) => raise(layer, mtimeMs + depth + 1));
  }
  const images: Stored[] = [];
  for (const name of names) {
    const bytes = (await diskUse(store.path(name)))?.bytes ?? 0;
    const remove = (): Promise<void> => store.unpublish(name);
    images.push({ name: basename(name), bytes, usedAt: usedAt.get(name) ?? 0, remove });
  }
  return images;
}
