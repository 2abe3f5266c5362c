import { realpath, stat } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import {
  getOrAdd,
  isBenchgateError,
  readBuildContext,
  type BaseImage,
  type TaskReading,
} from "@benchgate/task";
import type { RunSettings } from "@benchgate/trial";
import { bundlesOf, type Plan, type UploadedTask, type TrialWork } from "../shared/protocol.js";
import { membersUnder, type Members } from "../store/archive.js";
import type { Blobs } from "../store/blobs.js";
import type { Store } from "../store/store.js";

/** Puts a run's files in the store, each once. */
export class Uploader {
  readonly #bundles: Blobs;
  readonly #archives = new Map<string, Promise<string>>();
  readonly #tasks = new WeakMap<TaskReading, Promise<string>>();

  constructor(
    store: Store,
    private readonly settings: RunSettings,
  ) {
    this.#bundles = bundlesOf(store);
  }

  /** The digest of an `UploadedTask`. */
  task(reading: TaskReading): Promise<string> {
    return getOrAdd(this.#tasks, reading, async () => {
      // Of a task that does not load, only the findings are used.
      const members = reading.task ? membersUnder(reading.dir, ".git") : [];
      const bundle = await this.#archive(`task ${reading.dir}`, members);
      return this.#bundles.putJson({ bundle, reading } satisfies UploadedTask);
    });
  }

  async submission(path: string): Promise<TrialWork["submission"]> {
    const source = await realpath(path);
    const file = (await stat(source)).isDirectory() ? undefined : basename(path);
    const members = file === undefined ? membersUnder(source) : [{ name: file, source }];
    // A build may depend on which of its files is newer.
    return { bundle: await this.#archive(`submission ${source}`, members, true), file };
  }

  /** Completes a plan with the run's settings, in which each base image's paths lead into its bundle. */
  async plan(rest: Omit<Plan, "settings" | "images">): Promise<Plan> {
    const { runId, config, variables, foreign, cache } = this.settings;
    const images: string[] = [];
    const entries: [string, BaseImage][] = [];
    for (const [name, base] of Object.entries(config.images)) {
      const bundle = base.build && (await this.#image(base.build));
      if (bundle) images.push(bundle);
      const paths = bundle && { dockerfile: join(bundle, "Dockerfile"), context: join(bundle, "context") };
      entries.push([name, paths ? { ...base, build: { ...base.build, ...paths } } : base]);
    }
    const bundled = { ...config, images: Object.fromEntries(entries) };
    return { ...rest, images, settings: { runId, variables, foreign, cache, config: bundled } };
  }

  /** Only what the build reads. Null if that cannot be read, which matters only to a task that needs the image. */
  async #image(build: NonNullable<BaseImage["build"]>): Promise<string | null> {
    const { repositoryRoot } = this.settings;
    const dir = resolve(repositoryRoot, build.context);
    const context = await readBuildContext(dir, resolve(repositoryRoot, build.dockerfile)).catch(
      (error: unknown) => {
        if (isBenchgateError(error) && error.owner === "task") return null;
        throw error;
      },
    );
    if (!context) return null;
    return this.#archive(`image ${context.digest}`, [
      { name: "Dockerfile", text: context.dockerfile },
      // The entries are filtered already, and this file wins over a `.dockerignore` among them.
      { name: "Dockerfile.dockerignore", text: "\n" },
      { name: "context" },
      ...context.entries.map(({ path }) => ({ name: `context/${path}`, source: join(dir, path) })),
    ]);
  }

  #archive(key: string, members: Members, times = false): Promise<string> {
    const { scratchDir } = this.settings;
    return getOrAdd(this.#archives, key, () => this.#bundles.putArchive(members, scratchDir, { times }));
  }
}
