import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Image, ImageRequest, ImageSource, Services } from "@benchgate/registry";
import {
  infrastructureError,
  parseDockerfile,
  readBuildContext,
  replaceParents,
  taskError,
  usageError,
  digestOf,
} from "@benchgate/task";
import { untilAborted } from "../../shared/index.js";
import type { Engine } from "../engine/engine.js";
import { Refusal } from "../engine/errors.js";
import type { Base, GuardedBuild } from "../guard/build/guarded-build.js";
import type { Guard } from "../guard/guard.js";
import { build } from "./build.js";
import { type Dockerfile, chooseBuilder } from "./builders.js";
import { registryOf } from "./credentials.js";
import { type ImageFacts, inspectImage } from "./inspect.js";
import { pull } from "./pull.js";
import { BUILD_REPOSITORY, UsedImages } from "./used.js";
import { type Startup, readStartup } from "./startup.js";

type DockerfileSource = Extract<ImageSource, { kind: "dockerfile" }>;

interface Parent extends Base {
  name: string;
  /** Whether it is in `FROM`, and not only copied from. */
  isBase: boolean;
  /** `FROM --platform` needs the name, by which the engine finds the image for that platform. */
  keepsName: boolean;
}

/** The request's signal ends the wait long before this. */
const LOCK_TIMEOUT_SEC = 86_400;

/** Finds, pulls and builds images. The engine is the cache. */
export class ImageStore {
  private readonly known = new Map<string, ImageFacts>();
  private readonly startups = new Map<string, Promise<Startup>>();
  private readonly making = new Map<string, { image: Promise<ImageFacts>; signal: AbortSignal }>();
  /** Images that a Dockerfile with only `FROM` gave. The configuration did not choose them, and no build has checked them. */
  private readonly unchecked = new Set<string>();
  private loadedGuard: Promise<Guard> | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly services: Services,
  ) {}

  async get(request: ImageRequest): Promise<Image> {
    const { source } = request;
    if (source.kind === "root") {
      const fix = "Give the image a `build` or an `image` in benchgate.yaml, or use -e local.";
      throw usageError(
        "unsupported",
        `The docker provider cannot use the root folder ${source.path}. ${fix}`,
      );
    }
    try {
      const facts = await (source.kind === "named"
        ? this.named(source.name, request)
        : this.built(source, request));
      return {
        id: facts.id,
        warnings: [],
        ...(await untilAborted(request.signal, () => this.startup(facts.id))),
      };
    } catch (error) {
      // A build that ran out of time because the engine fell silent is not the task's fault.
      if (request.signal.aborted) await this.engine.checkOverdue("make an image");
      throw error;
    }
  }

  /** What an id stands for never changes, so the engine is asked once. */
  async facts(id: string, signal: AbortSignal): Promise<ImageFacts> {
    const facts = this.known.get(id) ?? (await this.find(id, signal));
    if (!facts) throw imageGone(id);
    return facts;
  }

  /** Loaded on first use, as the user's own tasks need none. */
  guard(): Promise<Guard> {
    return (this.loadedGuard ??= import("../guard/guard.js").then(
      ({ Guard }) => new Guard(this.engine, this),
    ));
  }

  private async guarded({ guard, ...request }: ImageRequest): Promise<GuardedBuild | null> {
    if (!guard) return null;
    const { GuardedBuild } = await import("../guard/build/guarded-build.js");
    return new GuardedBuild(this.engine, await this.guard(), this.services.home, { ...request, guard });
  }

  private startup(id: string): Promise<Startup> {
    const startup =
      this.startups.get(id) ??
      readStartup(this.engine, id).catch((error: unknown) => {
        this.startups.delete(id);
        throw error;
      });
    this.startups.set(id, startup);
    return startup;
  }

  private async find(name: string, signal: AbortSignal): Promise<ImageFacts | null> {
    const facts = await inspectImage(this.engine, name, signal);
    if (facts) this.known.set(facts.id, facts);
    return facts;
  }

  private async named(name: string, request: ImageRequest, platform?: string): Promise<ImageFacts> {
    const { guard, signal } = request;
    if (guard && registryOf(name) !== null && !(await this.find(name, signal)))
      await (await this.guarded(request))?.checkRegistry(name);
    return this.findOrMake(name, signal, () =>
      pull(this.engine, this.services.env, { name, platform }, request),
    );
  }

  private async built(source: DockerfileSource, request: ImageRequest): Promise<ImageFacts> {
    const { context, dockerfile: path } = source;
    const { dockerfile: original, entries, digest } = await readBuildContext(context, path);
    const written = { ...parseDockerfile(original), path, text: original };
    const [problem] = written.problems;
    if (problem) {
      throw taskError(
        "build-failed",
        `${path}${problem.line ? `, line ${problem.line}` : ""}: ${problem.message}`,
      );
    }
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
    await new UsedImages(this.engine, this.services.home).note(key);
    const tag = `${BUILD_REPOSITORY}:${key}`;
    return this.findOrMake(tag, request.signal, async () => {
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
      const mapped = Object.hasOwn(source.parents, name) ? source.parents[name] : undefined;
      const facts = await (mapped
        ? this.facts(mapped.id, request.signal)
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

  /** Those who ask at the same time share one result. If the first gives up, the next takes over. */
  async findOrMake(name: string, signal: AbortSignal, make: () => Promise<void>): Promise<ImageFacts> {
    for (let other = this.making.get(name); other; other = this.making.get(name)) {
      const { image } = other;
      try {
        return await untilAborted(signal, () => image);
      } catch (error) {
        if (signal.aborted || !other.signal.aborted) throw error;
      }
    }
    const image = this.find(name, signal)
      .then((found) => found ?? this.makeAlone(name, signal, make))
      .finally(() => this.making.delete(name));
    this.making.set(name, { image, signal });
    return image;
  }

  /** The lock keeps other processes from making the same image beside this one. */
  private async makeAlone(name: string, signal: AbortSignal, make: () => Promise<void>): Promise<ImageFacts> {
    const { home, locks } = this.services;
    const path = join(home, "docker", `${digestOf([this.engine.endpoint.address, name])}.lock`);
    const lock = await locks.acquire({
      path,
      purpose: `image ${name}`,
      timeoutSec: LOCK_TIMEOUT_SEC,
      signal,
    });
    try {
      const found = await this.find(name, signal);
      if (found) return found;
      await make();
      const made = await this.find(name, signal);
      if (!made) throw new Refusal(`make ${name}`, "it reported no error, but has no such image");
      return made;
    } finally {
      await rm(path, { force: true }).finally(() => lock.release());
    }
  }
}

export function imageGone(id: string): Error {
  return infrastructureError("image-gone", `The image ${id} was removed from the engine. Run again.`);
}

function isOnlyFrom(text: string): boolean {
  return text.split(/[\r\n]/).filter((line) => !/^\s*(#|$)/.test(line)).length === 1;
}
