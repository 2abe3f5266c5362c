import { readFile, stat } from "node:fs/promises";
import { posix } from "node:path";
import type { Checkout, GitRunner } from "@benchgate/git-runner";
import { decodeText, existingPath, getOrAdd, usageError } from "@benchgate/task";
import { expandHome, localTaskPath } from "../job/paths.js";
import type { Dataset } from "../job/schema.js";
import { fetchRegistry, findInRegistry, type ListedTask } from "./registry.js";
import { parseRepo } from "./repo.js";

const REGISTRY_FILE = "registry.json";

interface Listing {
  /** The data set's name in the job's results. */
  title: string;
  tasks: ListedTask[];
}

/** Lists and fetches one job's tasks from git repositories and from Harbor's registries. */
export class Listings {
  readonly #checkouts = new Map<string, Checkout>();

  constructor(
    private readonly git: GitRunner,
    private readonly cwd: string,
    private readonly signal: AbortSignal,
    private readonly onNotice: (message: string) => void,
  ) {}

  /** The tasks of a data set that has a `repo` or a `name`. */
  async list(dataset: Dataset): Promise<Listing> {
    if (dataset.repo) return this.#listRepo(dataset.repo, dataset);
    const { registry_url: url, registry_path: given } = dataset;
    if (url)
      return this.#lookUp(await fetchRegistry(url, this.signal), "The registry at registry_url", dataset);
    const path = await existingPath(this.cwd, expandHome(given ?? ""), "The registry");
    const file = (await stat(path)).isDirectory()
      ? await existingPath(path, REGISTRY_FILE, "The registry", "file")
      : path;
    return this.#lookUp(decodeText(await readFile(file)), file, dataset);
  }

  /** Each task's folder, in the same order. A commit's tasks are fetched together. */
  async fetch(tasks: readonly ListedTask[]): Promise<string[]> {
    const wanted = new Map<Checkout, string[]>();
    const dirs: string[] = [];
    for (const { path, git_url: url, git_commit_id: ref } of tasks) {
      const checkout = url ? await this.#open(url, ref ?? "HEAD") : null;
      dirs.push(checkout ? checkout.dirOf(path) : localTaskPath(this.cwd, path));
      if (checkout) getOrAdd(wanted, checkout, () => []).push(path);
    }
    for (const [checkout, paths] of wanted) await checkout.write(paths);
    return dirs;
  }

  async #listRepo(repo: string, dataset: Dataset): Promise<Listing> {
    const { url, ref, folder } = parseRepo(repo);
    if (folder && dataset.path)
      throw usageError(
        "bad-config",
        `A data set names two folders, ${folder} and ${dataset.path}. Keep one.`,
      );
    const checkout = await this.#open(url, ref);
    const pinned = (task: ListedTask): ListedTask =>
      task.git_url && task.git_url !== url
        ? task
        : { path: task.path, git_url: url, git_commit_id: task.git_commit_id ?? checkout.sha };
    if (dataset.name) {
      const given = dataset.registry_path ?? ".";
      const file = given.endsWith(".json") ? given : posix.join(given, REGISTRY_FILE);
      const registry = await checkout.readText(file);
      const { title, tasks } = this.#lookUp(registry, `${file} of ${checkout.label}`, dataset);
      return { title, tasks: tasks.map(pinned) };
    }
    const under = dataset.path ?? folder ?? "tasks";
    const place = checkout.label
      .replace(/^\w+:\/\/|^[^/]*@|\.git\/?$/g, "")
      .replace(/:(\d+(?=\/))?\/?/, "/")
      .replace(/\/+/g, "/");
    const paths = await checkout.tasksUnder(under);
    return { title: `${place}/tree/${checkout.sha}/${under}`, tasks: paths.map((path) => pinned({ path })) };
  }

  #lookUp(registry: string, file: string, { name, version }: Dataset): Listing {
    const entry = findInRegistry(registry, file, name ?? "", version);
    for (const { type } of entry.metrics.filter((metric) => metric.type !== "mean"))
      this.onNotice(
        `The metric ${type} of ${entry.name} in the registry has no effect. Only the job's own metrics are worked out.`,
      );
    return { title: entry.name, tasks: entry.tasks };
  }

  /** A branch is looked up once, so that all of a job's tasks are from one commit of it. */
  async #open(url: string, ref: string): Promise<Checkout> {
    const opened = this.#checkouts.get(`${url} ${ref}`);
    if (opened) return opened;
    const checkout = await this.git.openCheckout({ url, ref, signal: this.signal, onNotice: this.onNotice });
    if (ref !== checkout.sha) this.onNotice(`${ref} of ${checkout.label} is pinned to ${checkout.sha}.`);
    for (const name of [ref, checkout.sha]) this.#checkouts.set(`${url} ${name}`, checkout);
    return checkout;
  }
}
