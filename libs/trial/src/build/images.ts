import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Image, ImageSource, SandboxProvider, Services } from "@benchgate/registry";
import {
  decodeText,
  findBaseImage,
  getOrAdd,
  ifExists,
  isBenchgateError,
  parseDockerfile,
  taskError,
  usageError,
  type BaseImage,
  type ServiceImage,
  type Task,
} from "@benchgate/task";
import { withDeadline } from "../calls/deadline.js";
import { agentSourceOf, verifierSourcesOf, type EnvironmentSource } from "../spec/environment-source.js";
import { guardFor } from "../spec/network.js";
import type { RunSettings, ImageControl } from "../spec/spec.js";
import { compositionOf, type Composition } from "./composition.js";
import { sourceOfBuild } from "./service-source.js";

const BASE_BUILD_TIMEOUT_SEC = 3600;
const OF_THE_TASK = { subject: "the task's image", setting: "[environment].build_timeout_sec" };

interface Build {
  /** For messages: "the task's image". */
  subject: string;
  timeoutSec: number;
  /** The setting that holds the time-out. */
  setting: string;
}

/** Turns tasks into images for one run and provider: base images first, and each image once. */
export class Images {
  readonly #made = new Map<string, Promise<Image>>();

  constructor(
    private readonly provider: SandboxProvider,
    private readonly settings: RunSettings,
    /** The host's variables that the run may see. */
    private readonly hostVariables: Services["env"],
    private readonly ask: SandboxProvider["image"] = (request) => provider.image(request),
  ) {}

  /** Every image that a task names, its side services' too, in a fixed order. Their ids are part of a cached trial's key. */
  async forTask(task: Task, control: ImageControl): Promise<Image[]> {
    const sources = [agentSourceOf(task), ...verifierSourcesOf(task)];
    // A Compose file is refused before anything is built.
    const compositions = await Promise.all(sources.map((source) => this.compositionOf(source)));
    const made: Image[] = [];
    for (const [index, source] of sources.entries())
      made.push(...(await this.forServices(source, compositions[index] ?? null, control)).values());
    return made;
  }

  /** The id of each `wanted` prebuilt or parent image of a task, by the name that it is asked for by. */
  async tagsOf(
    task: Task,
    wanted: (name: string) => boolean,
    control: ImageControl,
  ): Promise<Map<string, string>> {
    const names = new Set<string>();
    // A copy that builds and pulls nothing, and notes the outside images that it would use.
    const dry = new Images(this.provider, this.settings, this.hostVariables, async ({ source }) => {
      if (source.kind === "named") names.add(source.name);
      if (source.kind === "dockerfile")
        for (const name of await parentsOf(source.dockerfile))
          if (!source.parents[name] && !name.includes("$")) names.add(name);
      return { id: "", warnings: [] };
    });
    await dry.forTask(task, control);
    const build = { ...OF_THE_TASK, timeoutSec: task.environment.buildTimeoutSec };
    const tags = new Map<string, string>();
    // The provider is asked for the name itself, whatever the configuration maps it to.
    for (const name of [...names].filter(wanted))
      tags.set(name, (await this.#request({ kind: "named", name }, build, control)).id);
    return tags;
  }

  compositionOf(environment: EnvironmentSource): Promise<Composition | null> {
    return compositionOf(environment, this.provider, this.hostVariables, this.settings.variables);
  }

  /** By service, with `main` first, which an environment without a Compose file has too. */
  async forServices(
    environment: EnvironmentSource,
    composition: Composition | null,
    control: ImageControl,
  ): Promise<Map<string, Image>> {
    if (!composition) return new Map([["main", await this.#forMain(environment, control)]]);
    const { dir, main, sides } = composition;
    const imageOf = async (image: ServiceImage): Promise<Image> => {
      if (image.kind === "main")
        return main.image.kind === "main" ? this.#forMain(environment, control) : imageOf(main.image);
      const source: ImageSource =
        image.kind === "named"
          ? { kind: "named", name: image.name }
          : await sourceOfBuild(dir, image, this.settings.scratchDir);
      return this.forSource(source, environment.settings.buildTimeoutSec, control);
    };
    const made = [main, ...sides].map(async ({ name, image }) => [name, await imageOf(image)] as const);
    await Promise.allSettled(made);
    return new Map(await Promise.all(made));
  }

  #forMain({ folder, hasDockerfile, settings }: EnvironmentSource, control: ImageControl): Promise<Image> {
    const { dockerImage, buildTimeoutSec } = settings;
    return this.#once(JSON.stringify([folder, dockerImage]), () => {
      // Where the named image cannot be had, its Dockerfile is nearer the truth than a stand-in.
      const usable = (name: string): boolean =>
        this.provider.capabilities.namedImages || !hasDockerfile || this.#mapping(name) !== undefined;
      const source: ImageSource =
        dockerImage !== null && usable(dockerImage)
          ? { kind: "named", name: dockerImage }
          : { kind: "dockerfile", context: folder, dockerfile: join(folder, "Dockerfile"), parents: {} };
      return this.forSource(source, buildTimeoutSec, control);
    });
  }

  /** Makes an image within the task's time limit, with the configuration's base images applied. */
  async forSource(source: ImageSource, timeoutSec: number, control: ImageControl): Promise<Image> {
    return this.#make(source, { ...OF_THE_TASK, timeoutSec }, control);
  }

  async #make(
    source: ImageSource,
    build: Build,
    control: ImageControl,
    chain: string[] = [],
  ): Promise<Image> {
    if (source.kind === "named") {
      const mapped = await this.#base(source.name, control, chain);
      if (mapped) return mapped;
    }
    if (source.kind !== "dockerfile") return this.#request(source, build, control);
    const parents = { ...source.parents };
    for (const name of await parentsOf(source.dockerfile)) {
      const mapped = parents[name] ?? (await this.#base(name, control, chain));
      if (mapped) parents[name] = mapped;
    }
    return this.#request({ ...source, parents }, build, control);
  }

  /** The entry that applies to a name on this provider. */
  #mapping(name: string): [string, BaseImage] | undefined {
    const found = findBaseImage(this.settings.config.images, name);
    if (!found) return undefined;
    const [, { build, image, root }] = found;
    return (build ?? image ?? (this.provider.capabilities.rootFolders ? root : undefined))
      ? found
      : undefined;
  }

  async #base(name: string, control: ImageControl, chain: string[]): Promise<Image | undefined> {
    const found = this.#mapping(name);
    if (!found) return undefined;
    const [key, base] = found;
    if (chain.includes(key)) {
      const loop = [...chain, key].join(" -> ");
      throw taskError("image-cycle", `These base images are built on each other: ${loop}. Break the loop.`);
    }
    const build = {
      subject: `the base image ${key}`,
      timeoutSec: base.build?.timeoutSec ?? BASE_BUILD_TIMEOUT_SEC,
      setting: "its build.timeoutSec in benchgate.yaml",
    };
    const source = await this.#sourceOf(key, base);
    // Only the request is shared. Sharing the whole walk would let two tasks wait on each other in a loop.
    return source.kind === "dockerfile"
      ? this.#make(source, build, control, [...chain, key])
      : this.#request(source, build, control);
  }

  async #sourceOf(key: string, { build, image, root }: BaseImage): Promise<ImageSource> {
    if (root !== undefined && this.provider.capabilities.rootFolders) return { kind: "root", path: root };
    if (!build) return { kind: "named", name: image ?? key };
    const { repositoryRoot } = this.settings;
    const dockerfile = resolve(repositoryRoot, build.dockerfile);
    if (!(await ifExists(readFile(dockerfile)))) {
      const message = `benchgate.yaml builds ${key} from ${build.dockerfile}, which does not exist. Correct images.${key}.build.dockerfile.`;
      throw usageError("bad-config", message);
    }
    return { kind: "dockerfile", dockerfile, context: resolve(repositoryRoot, build.context), parents: {} };
  }

  #request(source: ImageSource, build: Build, { signal, onLog }: ImageControl): Promise<Image> {
    const { subject, timeoutSec, setting } = build;
    const { runId, config } = this.settings;
    // The configuration is trusted with the registries that it names.
    const configured = Object.values(config.images).some(
      ({ image }) => source.kind === "named" && image === source.name,
    );
    const guard = configured ? undefined : guardFor(this.provider, this.settings);
    const network = config.network !== "off";
    const reason = taskError(
      "build-timeout",
      `Making ${subject} took over ${timeoutSec} s. Speed it up, or raise ${setting}.`,
    );
    return this.#once(JSON.stringify(source), () =>
      withDeadline({ seconds: timeoutSec, reason, signal }, (limited) =>
        this.ask({ source, runId, network, ...(guard && { guard }), signal: limited, onLog }),
      ),
    );
  }

  /** A build that the task broke stays broken for the run. One that failed on our side is tried again. */
  async #once(key: string, make: () => Promise<Image>): Promise<Image> {
    const image = getOrAdd(this.#made, key, make);
    try {
      return await image;
    } catch (error) {
      if (!isBenchgateError(error) || error.owner !== "task") this.#made.delete(key);
      throw error;
    }
  }
}

async function parentsOf(dockerfile: string): Promise<string[]> {
  return parseDockerfile(decodeText(await readFile(dockerfile))).parents.map(({ name }) => name);
}
