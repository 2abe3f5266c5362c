import type { Image, ImageRequest, Services } from "@benchgate/registry";
import { digestOf, readBuildContext, replaceParents, taskError, untilAborted } from "@benchgate/task";
import {
  type Dockerfile,
  type DockerfileSource,
  checkedDockerfile,
  mappedParent,
  memoized,
  rootFolderUnsupported,
} from "../shared/index.js";
import type { Engine } from "./engine/engine.js";
import type { Base, GuardedBuild } from "./guard/build/guarded-build.js";
import type { Guard } from "./guard/guard.js";
import { build } from "./images/build.js";
import { chooseBuilder } from "./images/builders.js";
import type { ImageCache } from "./images/cache.js";
import { registryOf } from "./images/credentials.js";
import { type ImageFacts, readStartup } from "./images/inspect.js";
import { pull } from "./images/pull.js";
import { BUILD_REPOSITORY, noteUse } from "./images/used.js";

interface Parent extends Base {
  name: string;
  /** Whether it is in `FROM`, and not only copied from. */
  isBase: boolean;
  /** `FROM --platform` needs the name, by which the engine finds the image for that platform. */
  keepsName: boolean;
}

/** Pulls or builds the image that a request names, unless the engine has it. */
export class ImageMaker {
  private readonly startup = memoized((id: string) => readStartup(this.engine, id));
  /** Images that a Dockerfile with only `FROM` gave. The configuration did not choose them, and no build has checked them. */
  private readonly unchecked = new Set<string>();

  constructor(
    private readonly engine: Engine,
    private readonly images: ImageCache,
    private readonly guard: () => Promise<Guard>,
    private readonly services: Services,
  ) {}

  async get(request: ImageRequest): Promise<Image> {
    const { source } = request;
    if (source.kind === "root") throw rootFolderUnsupported("docker", source.path);
    try {
      const { id } = await (source.kind === "named"
        ? this.named(source.name, request)
        : this.built(source, request));
      return { id, warnings: [], ...(await untilAborted(request.signal, () => this.startup(id))) };
    } catch (error) {
      // A build that ran out of time because the engine fell silent is not the task's fault.
      if (request.signal.aborted) await this.engine.checkPendingPing("make an image");
      throw error;
    }
  }

  private async guarded({ guard, ...request }: ImageRequest): Promise<GuardedBuild | null> {
    if (!guard) return null;
    const { GuardedBuild } = await import("./guard/build/guarded-build.js");
    return new GuardedBuild(this.engine, await this.guard(), this.services.home, { ...request, guard });
  }

  private async named(name: string, request: ImageRequest, platform?: string): Promise<ImageFacts> {
    const { guard, signal } = request;
    if (guard && registryOf(name) !== null && !(await this.images.find(name, signal)))
      await (await this.guarded(request))?.checkRegistry(name);
    return this.images.findOrMake(name, signal, () =>
      pull(this.engine, this.services.env, { name, platform }, request),
    );
  }

  private async built(source: DockerfileSource, request: ImageRequest): Promise<ImageFacts> {
    const { context, dockerfile: path } = source;
    const { dockerfile: original, entries, digest } = await readBuildContext(context, path);
    const written = checkedDockerfile(path, original);
    const guarded = await this.guarded(request);
    const dockerfile = (await guarded?.literal(written)) ?? written;
    const { text } = dockerfile;
    const builder = chooseBuilder(dockerfile, this.engine.podman, request.network);
    const parents = await this.parentsOf(dockerfile, source, request);
    const [only] = parents;
    if (only?.facts.triggers.length === 0 && !only.keepsName && isOnlyFrom(text)) {
      if (!only.trusted) this.unchecked.add(only.facts.id);
      return only.facts;
    }

    const ids = parents.map(({ name, facts }) => [name, facts.id]);
    const key = digestOf([digest, ids, request.network, ...(request.guard ? [request.guard] : [])]);
    await noteUse(this.engine, this.services.home, key);
    const tag = `${BUILD_REPOSITORY}:${key}`;
    return this.images.findOrMake(tag, request.signal, async () => {
      const references = new Map<string, string>();
      for (const { name, facts, keepsName } of parents) {
        if (keepsName) await guarded?.checkRegistry(name);
        else references.set(name, builder === "buildkit" ? await this.tagged(facts.id) : facts.id);
      }
      const pinned = { ...dockerfile, text: replaceParents(text, Object.fromEntries(references)) };
      const plan = { context, entries, dockerfile: pinned, builder, tag };
      const bases = parents.filter(({ isBase }) => isBase);
      await (guarded ? guarded.build(plan, bases) : build(this.engine, plan, request));
    });
  }

  private async parentsOf(
    dockerfile: Dockerfile,
    source: DockerfileSource,
    request: ImageRequest,
  ): Promise<Parent[]> {
    const lines = dockerfile.text.split("\n");
    const parents: Parent[] = [];
    // Only the builder can fill in a variable that is left.
    for (const { name, line } of dockerfile.parents.filter((parent) => !parent.name.includes("$"))) {
      const written = lines[line - 1] ?? "";
      const platform = /--platform=([\w/.-]+)/.exec(written)?.[1];
      const mapped = mappedParent(source, name);
      const facts = await (mapped
        ? this.images.facts(mapped.id, request.signal)
        : this.named(name, request, platform));
      const copies = facts.triggers.find((trigger) => /^(COPY|ADD)\b/i.test(trigger));
      const isBase = /^\s*FROM\b/i.test(written);
      if (copies && isBase) {
        const why = `${name} has \`ONBUILD ${copies}\`, whose files benchgate does not send.`;
        throw taskError("unsupported", `${dockerfile.path}, line ${line}: ${why} Build on another image.`);
      }
      const trusted = mapped !== undefined && !this.unchecked.has(facts.id);
      parents.push({ name, facts, line, isBase, trusted, keepsName: !mapped && platform !== undefined });
    }
    return parents;
  }

  /** BuildKit takes an image's id for a name in a registry. */
  private async tagged(id: string): Promise<string> {
    const name = { repo: "localhost/benchgate-parent", tag: id.replace("sha256:", "") };
    await this.engine.call("tag an image", ({ abortSignal }) =>
      this.engine.docker.getImage(id).tag({ ...name, abortSignal }),
    );
    return `${name.repo}:${name.tag}`;
  }
}

function isOnlyFrom(text: string): boolean {
  return text.split(/[\r\n]/).filter((line) => !/^\s*(#|$)/.test(line)).length === 1;
}
