import { mkdir, readdir, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Stored } from "@benchgate/registry";
import { ifExists, sha256 } from "@benchgate/task";
import type { Engine } from "../engine/engine.js";

export const BUILD_REPOSITORY = "localhost/benchgate-build";

/** Engines do not say when an image was last used, so an empty file for each built image does. */
export const usesFolder = (home: string): string => join(home, "docker", "used");

function folderOf({ endpoint }: Engine, home: string): string {
  return join(usesFolder(home), sha256(endpoint.address).slice(0, 16));
}

export async function noteUse(engine: Engine, home: string, tag: string): Promise<void> {
  await mkdir(folderOf(engine, home), { recursive: true });
  await writeFile(join(folderOf(engine, home), tag), "");
}

/** Only images that benchgate built, and that this home has used. */
export async function usedImages(engine: Engine, home: string): Promise<Stored[]> {
  const folder = folderOf(engine, home);
  const query = { filters: JSON.stringify({ reference: [BUILD_REPOSITORY] }), "shared-size": true };
  const images = await engine.callWithRetries("list images", ({ abortSignal }) =>
    engine.docker.listImages({ ...query, abortSignal }),
  );
  const stored: Stored[] = [];
  for (const tag of (await ifExists(readdir(folder))) ?? []) {
    const [name, file] = [`${BUILD_REPOSITORY}:${tag}`, join(folder, tag)];
    const image = images.find(({ RepoTags }) => RepoTags?.includes(name));
    if (!image) continue;
    const remove = async (): Promise<void> => {
      await engine.call("remove an image", ({ abortSignal }) =>
        engine.docker.getImage(name).remove({ abortSignal }),
      );
      await rm(file, { force: true });
    };
    const bytes = image.Size - Math.max(0, image.SharedSize);
    stored.push({ name, bytes, usedAt: (await stat(file)).mtimeMs, remove });
  }
  return stored;
}
