import { mkdir } from "node:fs/promises";
import type { Image } from "@benchgate/registry";
import { infrastructureError, messageOf, tailOf } from "@benchgate/task";
import { runAsOwner } from "../host/host.js";
import type { Store } from "./store.js";
import { type Recipe, writeRecipe } from "./recipe.js";

const ATTEMPTS = 3;

/** `cp -a` keeps what marks deletions in a layer. It fails if a running process removes a file under it. */
async function copyLayer(store: Store, from: string, to: string, ...options: string[]): Promise<void> {
  const args = ["-aT", "--reflink=auto", ...options, "--", store.path(from), store.path(to)];
  for (let attempt = 1; ; attempt++) {
    try {
      await runAsOwner(store.host, store.host.programs.cp, args);
      return;
    } catch (error) {
      if (attempt === ATTEMPTS) throw error;
      await store.remove(to);
    }
  }
}

/** Copies a sandbox's writes. Layers of earlier snapshots are linked in, so that it does not need those. */
export async function takeSnapshot(
  store: Store,
  runId: string,
  upper: string,
  recipe: Recipe,
): Promise<Image["id"]> {
  const id = store.makeRunFolder(runId, "snapshot");
  try {
    await mkdir(store.path(`${id}/layers`));
    const layers = [`${id}/layers/0`];
    await copyLayer(store, upper, `${id}/layers/0`);
    for (const layer of recipe.layers) {
      const kept = layer.startsWith("runs/") ? `${id}/layers/${layers.length}` : layer;
      if (kept !== layer) await copyLayer(store, layer, kept, "--link");
      layers.push(kept);
    }
    await writeRecipe(store.path(id), { ...recipe, layers });
    return id;
  } catch (error) {
    await store.remove(id);
    const message = `Cannot snapshot the sandbox: ${tailOf(messageOf(error))}`;
    throw infrastructureError("snapshot-failed", message, error);
  }
}
