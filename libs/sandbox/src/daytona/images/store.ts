import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Image, ImageRequest } from "@benchgate/registry";
import {
  digestOf,
  ifExists,
  infrastructureError,
  readBuildContext,
  tailOf,
  taskError,
  writeJsonAtomic,
} from "@benchgate/task";
import type { Image as SdkImage } from "@daytona/sdk";
import { z } from "zod";
import {
  type DockerfileSource,
  checkedDockerfile,
  mappedParent,
  rootFolderUnsupported,
} from "../../shared/index.js";
import type { Api } from "../api/api.js";
import { createSandbox, removeSandbox } from "../api/sandboxes.js";
import { isSnapshot } from "../api/snapshots.js";
import { FACTS } from "../sandbox/scripts.js";
import { ARCHIVE, LOOSE, stageContext } from "./context.js";
import { flatten } from "./flatten.js";

/** An image with all its parents, as the stages of one Dockerfile. */
const recipeSchema = z.object({
  stages: z.array(z.string()),
  /** The stage, or the image in a registry, that it comes to. */
  last: z.string(),
  /** The names of the folders that hold its contexts. */
  contexts: z.array(z.string()),
});
type Recipe = z.infer<typeof recipeSchema>;

const STEP_FAILED = /did not complete successfully|non-zero code|exit code/i;
const TRANSIENT =
  /toomanyrequests|rate limit|time-?out|timed out|connection|no space|unavailable|bad gateway|storage/i;
const LOG_CHARACTERS = 16_384;

/**
 * Daytona's commands run as the image's user, and no call says who that is. So a side stage notes the user
 * and the folder, and the image ends as root. Daytona would run the image's own entry point.
 */
const ending = (last: string): string => `FROM ${last} AS benchgate-facts
RUN ["/bin/sh", "-c", "{ id -u; id -g; id -G; pwd; } >/tmp/benchgate-facts"]
FROM ${last}
USER 0:0
COPY --from=benchgate-facts /tmp/benchgate-facts ${FACTS}
ENTRYPOINT ["sleep", "infinity"]
`;

/**
 * An image is a recipe on this machine, whose build Daytona caches. A snapshot of Daytona's would fix the
 * CPUs and memory, count against a quota, and never expire.
 */
export class ImageStore {
  private readonly folder: string;
  private readonly built = new Set<string>();

  constructor(
    private readonly api: Api,
    home: string,
  ) {
    this.folder = join(home, "daytona");
  }

  async get(request: ImageRequest): Promise<Image> {
    const recipe = await this.recipeOf(request);
    const id = `image-${digestOf([recipe]).slice(0, 32)}`;
    if (!this.built.has(id)) {
      await this.build(recipe, request);
      await mkdir(join(this.folder, "images"), { recursive: true });
      await writeJsonAtomic(this.recipeFile(id), { schemaVersion: 1, ...recipe });
      this.built.add(id);
    }
    return { id, warnings: [] };
  }

  private recipeFile(id: string): string {
    return join(this.folder, "images", `${id}.json`);
  }

  private contextFolder(name: string): string {
    return join(this.folder, "contexts", name);
  }

  async read(id: string): Promise<Recipe> {
    if (isSnapshot(id)) throw taskError("unsupported", "The daytona provider cannot build on a snapshot.");
    const text = /^image-\w+$/.test(id) ? await ifExists(readFile(this.recipeFile(id), "utf8")) : null;
    if (text !== null) return recipeSchema.parse(JSON.parse(text));
    const why = "it was removed, or another provider made it";
    throw infrastructureError("image-gone", `The daytona provider has no image ${id}: ${why}. Run again.`);
  }

  private async recipeOf({ source, network }: ImageRequest): Promise<Recipe> {
    if (source.kind === "dockerfile") return this.readDockerfile(source, network);
    if (source.kind === "root") throw rootFolderUnsupported("daytona", source.path);
    if (/^\w[\w.:/@-]*$/.test(source.name)) return { stages: [], last: source.name, contexts: [] };
    throw taskError("build-failed", `${JSON.stringify(source.name)} is not the name of an image. Mend it.`);
  }

  private async readDockerfile(source: DockerfileSource, network: boolean): Promise<Recipe> {
    const path = source.dockerfile;
    const context = await readBuildContext(source.context, path);
    const { parents: named, sources } = checkedDockerfile(path, context.dockerfile);

    const inherited: Recipe[] = [];
    const parents = new Map<string, string>();
    for (const { name } of named) {
      const image = mappedParent(source, name);
      if (!image) continue;
      const parent = await this.read(image.id);
      inherited.push(parent);
      parents.set(name, parent.last);
    }

    const name = `context-${context.digest.slice(0, 32)}`;
    if (sources.length > 0) {
      await stageContext(source, context, this.contextFolder(name));
      const stages = [`FROM scratch AS ${name}\nADD ${name}/${ARCHIVE} /\n`];
      inherited.push({ stages, last: name, contexts: [name] });
    }
    const own = flatten({
      path,
      text: context.dockerfile,
      prefix: `stage-${digestOf([context.digest, [...parents], network]).slice(0, 16)}`,
      parents,
      contextStage: name,
      addFolder: `${name}/${LOOSE}`,
      network,
    });
    return {
      stages: [...new Set([...inherited.flatMap(({ stages }) => stages), ...own.stages])],
      last: own.last,
      contexts: [...new Set(inherited.flatMap(({ contexts }) => contexts))],
    };
  }

  /** Not by `Image.fromDockerfile`, which uploads any file of this machine that a `COPY` names. */
  toSdk({ stages, last, contexts }: Recipe): SdkImage {
    const image = this.api.sdk.Image.base([...stages, ending(last)].join("").slice("FROM ".length));
    for (const name of contexts)
      image.contextList.push({ sourcePath: this.contextFolder(name), archivePath: name });
    return image;
  }

  /** Daytona builds an image for the first sandbox that needs it. */
  private async build(recipe: Recipe, { source, runId, signal, onLog }: ImageRequest): Promise<void> {
    let log = "";
    const subject = source.kind === "dockerfile" ? source.dockerfile : recipe.last;
    const sandbox = await createSandbox(this.api, {
      runId,
      origin: { image: this.toSdk(recipe) },
      offline: true,
      signal,
      onLog(text) {
        log = (log + text).slice(-LOG_CHARACTERS);
        onLog?.(text);
      },
      buildFailed(reason) {
        const message = `Daytona could not build ${subject}: ${reason}\n${tailOf(log)}`;
        const isTransient = !STEP_FAILED.test(reason) && TRANSIENT.test(reason);
        return isTransient
          ? infrastructureError("daytona-failed", message)
          : taskError("build-failed", message);
      },
    });
    await removeSandbox(this.api, sandbox);
  }
}
