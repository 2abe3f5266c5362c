import { existsSync } from "node:fs";
import { mkdir, readdir, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Stored } from "@benchgate/registry";
import { ifExists, sha256 } from "@benchgate/task";
import type { Engine } from "../engine/engine.js";

export const BUILD_REPOSITORY = "localhost/benchgate-build";

/** Engines do not say when an image was last used, so an empty file for each built image does. */
export class UsedImages {
  readonly #dir: string;

  constructor(
    private readonly engine: Engine,
    home: string,
  ) {
    const address = sha256(engine.endpoint.address).slice(0, 16);
    this.#dir = join(home, "docker", "used", address);
  }

  static anyIn(home: string): boolean {
    return existsSync(join(home, "docker", "used"));
  }

  async note(tag: string): Promise<void> {
    await mkdir(this.#dir, { recursive: true });
    await writeFile(join(this.#dir, tag), "");
  }

  /** Only images that benchgate built, and that this home has used. */
  async stored(): Promise<Stored[]> {
    const { engine } = this;
    const query = { filters: JSON.stringify({ reference: [BUILD_REPOSITORY] }), "shared-size": true };
    const images = await engine.callWithRetries("list images", ({ abortSignal }) =>
      engine.docker.listImages({ ...query, abortSignal }),
    );
    const stored: Stored[] = [];
    for (const tag of (await ifExists(readdir(this.#dir))) ?? []) {
      const [name, file] = [`${BUILD_REPOSITORY}:${tag}`, join(this.#dir, tag)];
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
}
