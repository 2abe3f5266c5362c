import { readdir, readFile, stat, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Stored } from "@benchgate/registry";
import { type Variables, diskUse, ifExists, infrastructureError } from "@benchgate/task";
import type { Store } from "./store.js";

export const DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/** One overlay of a sandbox's file system. The first is at `/`. */
export interface Overlay {
  target: string;
  /** The host folder beneath all layers. */
  hostFolder: string | null;
}

export interface Settings {
  env: Variables;
  /** From `ARG`. Only later stages of the same Dockerfile see them. */
  args: Variables;
  workdir: string;
  user: string | null;
  shell: readonly string[];
}

export const DEFAULT_SETTINGS: Settings = {
  env: { PATH: DEFAULT_PATH },
  args: {},
  workdir: "/",
  user: null,
  shell: ["/bin/sh", "-c"],
};

/** What an image's id stands for. The id is the name, in the store, of the folder that holds this. */
export interface Recipe extends Settings {
  overlays: readonly Overlay[];
  /** Names in the store, topmost first. Each has a folder `0`, `1`, … for each overlay. */
  layers: readonly string[];
}

export function writeRecipe(folder: string, recipe: Recipe): Promise<void> {
  return writeFile(join(folder, "recipe.json"), JSON.stringify(recipe));
}

export function isSnapshot(name: string): boolean {
  return /^runs\/[\w@][^/]*\/snapshot-[0-9a-f]+$/.test(name);
}

export async function readRecipe(store: Store, id: string): Promise<Recipe> {
  const isOurs = isSnapshot(id) || /^cache\/[\w-]+$/.test(id);
  const text = isOurs ? await ifExists(readFile(store.path(`${id}/recipe.json`), "utf8")) : null;
  if (text !== null) return JSON.parse(text) as Recipe;
  const why = "it was removed, or another provider made it";
  throw infrastructureError("image-missing", `The local provider has no image ${id}: ${why}. Run again.`);
}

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
