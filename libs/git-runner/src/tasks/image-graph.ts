import { posix } from "node:path";
import { COMPOSE_FILE, findBaseImage, getOrAdd, parseDockerfile, type BaseImages } from "@benchgate/task";
import { type ImageFiles, readImageFiles } from "./image-files.js";
import type { Tree } from "./tree.js";

/** Which of the configured base images each task of a commit is built on, and from which files. */
export class ImageGraph {
  private readonly files = new Map<string, Promise<ImageFiles>>();

  constructor(
    private readonly tree: Tree,
    private readonly images: BaseImages,
  ) {}

  /** The images that each task names. Null for a task whose files cannot be read. */
  async parentsOf(tasks: readonly string[]): Promise<Map<string, string[] | null>> {
    const usual = new Map(tasks.map((task) => [task, this.usualFilesOf(task)]));
    const texts = await this.tree.readTexts([...usual.values()].flat());
    const parents = new Map<string, string[] | null>();
    for (const [task, paths] of usual) {
      const composes = paths.flatMap((path) => (path.endsWith(COMPOSE_FILE) ? (texts.get(path) ?? []) : []));
      const ofServices =
        composes.length > 0 ? await this.tree.readTexts(this.dockerfilesOf(task, composes)) : [];
      const files = [...paths.map((path) => [path, texts.get(path)] as const), ...ofServices];
      const unreadable = files.some(([, text]) => text === null);
      parents.set(task, unreadable ? null : files.flatMap(([path, text]) => imagesIn(path, text ?? "")));
    }
    return parents;
  }

  private usualFilesOf(task: string): string[] {
    const ofSteps = this.tree
      .under(`${task}/steps`)
      .flatMap(({ path }) => /^\/(steps\/[^/]+\/tests)\//.exec(path.slice(task.length))?.[1] ?? []);
    const folders = ["environment", "tests", ...new Set(ofSteps)];
    return [
      `${task}/task.toml`,
      ...folders.flatMap((folder) => ["Dockerfile", COMPOSE_FILE].map((name) => `${task}/${folder}/${name}`)),
    ];
  }

  /** Every file of the task that has the name of a service's Dockerfile, in whichever folder. */
  private dockerfilesOf(task: string, composes: readonly string[]): string[] {
    const named = composes.flatMap((text) => wordsAfter(/\bdockerfile["']?:/, text));
    const names = new Set(["Dockerfile", ...named.map((path) => posix.basename(path))]);
    return this.tree.under(task).flatMap(({ path }) => (names.has(posix.basename(path)) ? [path] : []));
  }

  /** The base images that are built from the repository, by key, among `names` and below them. */
  async builtBehind(names: readonly string[]): Promise<Map<string, ImageFiles>> {
    const built = new Map<string, ImageFiles>();
    // A set's loop also visits what is added on the way, once, so a circle of images ends.
    const queue = new Set(names);
    for (const name of queue) {
      const [key, base] = findBaseImage(this.images, name) ?? [name, undefined];
      if (base?.image) queue.add(base.image);
      const build = base?.build;
      if (!build) continue;
      const files = await getOrAdd(this.files, key, () => readImageFiles(this.tree, key, build));
      built.set(key, files);
      for (const parent of files.parents) queue.add(parent);
    }
    return built;
  }

  /** Reads all the images' own files in one batch. */
  async allBuilt(): Promise<Map<string, ImageFiles>> {
    const builds = Object.values(this.images).flatMap(({ build }) => build ?? []);
    const paths = builds.flatMap(({ dockerfile, context }) => [
      dockerfile,
      `${dockerfile}.dockerignore`,
      `${context}/.dockerignore`,
    ]);
    await this.tree.readTexts(paths);
    return this.builtBehind(Object.keys(this.images));
  }
}

/** The images that a file names, with too many in doubt. A malformed file is read as far as possible: lint reports it. */
function imagesIn(path: string, text: string): string[] {
  if (path.endsWith("/task.toml")) return wordsAfter(/\bdocker_image["']?\s*=/, text);
  if (path.endsWith(COMPOSE_FILE)) return wordsAfter(/\bimage["']?:|\bFROM |--from=/, text);
  return parseDockerfile(text).parents.map(({ name }) => name);
}

/** Of `${NAME:-default}`, it gives the default. */
function wordsAfter(key: RegExp, text: string): string[] {
  const pattern = new RegExp(`(?:${key.source})\\s*["']*(?:\\$\\{\\w+:?-)?([^\\s"',}\\\\]+)`, "g");
  return [...text.matchAll(pattern)].map(([, word = ""]) => word);
}
