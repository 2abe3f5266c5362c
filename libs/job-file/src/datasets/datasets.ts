import { readFile, stat } from "node:fs/promises";
import { basename, join, posix } from "node:path";
import type { Config } from "@benchgate/config";
import { openCheckout, type Checkout } from "@benchgate/git-runner";
import type { Converter } from "@benchgate/parity";
import type { Services } from "@benchgate/registry";
import type { CallControl } from "@benchgate/runner";
import {
  BenchgateError,
  decodeText,
  digestOf,
  findTasks,
  infrastructureError,
  messageOf,
  usageError,
  existingPath,
  resolvePath,
} from "@benchgate/task";
import type { Dataset, JobFile } from "../job-file.js";
import { expandHome, findInRegistry, parseRepo, type RegistryEntry } from "./sources.js";
import { TaskFilters } from "./task-filters.js";

const REGISTRY_FILE = "registry.json";
const REGISTRY_TIMEOUT_MS = 120_000;

type Listed = RegistryEntry["tasks"][number];

interface FoundTask {
  dir: string;
  dataset?: string;
  foreign?: boolean;
}

/** Turns a job's data sets and tasks into folders. Those from git or an adapter go under `BENCHGATE_HOME`. */
export class Datasets {
  constructor(
    private readonly converter: Converter,
    private readonly services: Services,
    private readonly cwd: string,
  ) {}

  tasksOf(job: JobFile, config: Config, control: CallControl): Promise<FoundTask[]> {
    return new JobTasks(config, this.converter, this.services, this.cwd, control).of(job);
  }
}

/** The search for one job's tasks. */
class JobTasks {
  readonly #checkouts = new Map<string, Checkout>();
  readonly #filters = new TaskFilters();

  constructor(
    private readonly config: Config,
    private readonly converter: Converter,
    private readonly services: Services,
    private readonly cwd: string,
    private readonly control: CallControl,
  ) {}

  /** A task that two data sets hold runs for each, so that neither's mean lacks it. */
  async of({ datasets, tasks }: JobFile): Promise<FoundTask[]> {
    const found: FoundTask[][] = [];
    for (const dataset of datasets) found.push(await this.#ofDataset(dataset));
    for (const message of this.#filters.check()) this.#notice(message);
    const dirs = await this.#fetch(tasks.map((task) => ({ ...task, path: task.path ?? "" })));
    for (const [index, dir] of dirs.entries())
      found.push(inDataset(await findTasks(dir), tasks[index]?.source));
    return [...new Map(found.flat().map((task) => [JSON.stringify(task), task])).values()];
  }

  async #ofDataset(dataset: Dataset): Promise<FoundTask[]> {
    const { adapter, repo, name } = dataset;
    if (adapter) return this.#converted(adapter, dataset);
    if (repo ?? name) {
      const [title, listed] = repo ? await this.#listRepo(repo, dataset) : await this.#listRegistry(dataset);
      const dirs = await this.#fetch(this.#filters.select(listed, ({ path }) => [basename(path)], dataset));
      // A registry from elsewhere may name folders of this machine too.
      const foreign = Boolean(repo ?? dataset.registry_url);
      return inDataset(dirs, title).map((task) => (foreign ? { ...task, foreign } : task));
    }
    const root = this.#local(dataset.path ?? "");
    const dirs = await findTasks(root);
    return inDataset(
      this.#filters.select(dirs, (dir) => [basename(dir)], dataset),
      dirs[0] === root ? null : basename(root),
    );
  }

  async #listRepo(repo: string, dataset: Dataset): Promise<[string, Listed[]]> {
    const { url, ref, folder } = parseRepo(repo);
    if (folder && dataset.path)
      throw usageError(
        "bad-config",
        `A data set names two folders, ${folder} and ${dataset.path}. Keep one.`,
      );
    const checkout = await this.#open(url, ref);
    const pinned = (task: Listed): Listed =>
      task.git_url && task.git_url !== url
        ? task
        : { ...task, git_url: url, git_commit_id: task.git_commit_id ?? checkout.sha };
    if (dataset.name) {
      const given = dataset.registry_path ?? ".";
      const file = given.endsWith(".json") ? given : posix.join(given, REGISTRY_FILE);
      const tasks = this.#lookUp(await checkout.readText(file), `${file} of ${checkout.label}`, dataset);
      return [dataset.name, tasks.map(pinned)];
    }
    const under = dataset.path ?? folder ?? "tasks";
    const place = checkout.label
      .replace(/^\w+:\/\/|^[^/]*@|\.git\/?$/g, "")
      .replace(/:(\d+(?=\/))?\/?/, "/")
      .replace(/\/+/g, "/");
    const paths = await checkout.tasksUnder(under);
    return [`${place}/tree/${checkout.sha}/${under}`, paths.map((path) => pinned({ path }))];
  }

  async #listRegistry(dataset: Dataset): Promise<[string, Listed[]]> {
    const { name, registry_url: url, registry_path: given } = dataset;
    if (url)
      return [
        name ?? "",
        this.#lookUp(await fetchRegistry(url, this.control.signal), "The registry at registry_url", dataset),
      ];
    const path = await existingPath(this.cwd, expandHome(given ?? ""), "The registry");
    const file = (await stat(path)).isDirectory()
      ? await existingPath(path, REGISTRY_FILE, "The registry", "file")
      : path;
    return [name ?? "", this.#lookUp(decodeText(await readFile(file)), file, dataset)];
  }

  #lookUp(text: string, file: string, { name, version }: Dataset): Listed[] {
    const entry = findInRegistry(text, file, name ?? "", version);
    for (const { type } of entry.metrics.filter((metric) => metric.type !== "mean"))
      this.#notice(
        `The metric ${type} of ${entry.name} in the registry has no effect. Only the job's own metrics are worked out.`,
      );
    return entry.tasks;
  }

  /** Each task's folder, in the same order. A commit's tasks are fetched together. */
  async #fetch(tasks: readonly Listed[]): Promise<string[]> {
    const wanted = new Map<Checkout, string[]>();
    const dirs: string[] = [];
    for (const { path, git_url: url, git_commit_id: ref } of tasks) {
      const checkout = url ? await this.#open(url, ref ?? "HEAD") : null;
      dirs.push(checkout ? checkout.dirOf(path) : this.#local(path));
      if (!checkout) continue;
      if (!wanted.has(checkout)) wanted.set(checkout, []);
      wanted.get(checkout)?.push(path);
    }
    for (const [checkout, paths] of wanted) await checkout.write(paths);
    return dirs;
  }

  /** A branch is looked up once, so that all of a job's tasks are from one commit of it. */
  async #open(url: string, ref: string): Promise<Checkout> {
    const opened = this.#checkouts.get(`${url} ${ref}`);
    if (opened) return opened;
    const { services } = this;
    const { signal } = this.control;
    const checkout = await openCheckout(services, {
      url,
      ref,
      signal,
      onNotice: (message) => this.#notice(message),
    });
    if (ref !== checkout.sha) this.#notice(`${ref} of ${checkout.label} is pinned to ${checkout.sha}.`);
    for (const name of [ref, checkout.sha]) this.#checkouts.set(`${url} ${name}`, checkout);
    return checkout;
  }

  async #converted(adapter: string, dataset: Dataset): Promise<FoundTask[]> {
    const { config, cwd, control } = this;
    const { source, options } = dataset;
    const conversion = await this.converter.open({ adapter, source, options }, config, control);
    const variant = digestOf([
      conversion.benchmark.version,
      source && resolvePath(cwd, source, "The source"),
      config.options.adapters[conversion.adapter],
      options,
    ]);
    const dir = join(this.services.home, "tasks", `${conversion.adapter}-${variant.slice(0, 8)}`);
    const { instances } = conversion.benchmark;
    const taken = this.#filters.select(instances, (id) => [id, conversion.nameOf(id)], dataset);
    const { tasks } = await conversion.write(taken, dir, true);
    // A job that quietly lacked an instance would report a mean of something else.
    const failure = tasks.find((task) => task.error)?.error;
    if (failure)
      throw new BenchgateError(
        failure.owner,
        failure.kind,
        `${failure.message}\nMend that, or list the instance under exclude_task_names.`,
      );
    return inDataset(
      tasks.flatMap((task) => task.path ?? []),
      conversion.adapter,
    );
  }

  #local(path: string): string {
    return resolvePath(this.cwd, expandHome(path), "The task path");
  }

  #notice(message: string): void {
    this.control.onEvent({ type: "notice", message });
  }
}

function inDataset(dirs: readonly string[], dataset: string | null | undefined): FoundTask[] {
  return dirs.map((dir) => (dataset ? { dir, dataset } : { dir }));
}

async function fetchRegistry(url: string, signal: AbortSignal): Promise<string> {
  const { protocol = "", host = "", username = "" } = URL.canParse(url) ? new URL(url) : {};
  if (!/^https?:$/.test(protocol) || username)
    throw usageError(
      "bad-config",
      "registry_url must be an http:// or https:// URL with no login. For a file, use registry_path.",
    );
  try {
    const response = await fetch(url, {
      signal: AbortSignal.any([signal, AbortSignal.timeout(REGISTRY_TIMEOUT_MS)]),
    });
    if (!response.ok) throw new Error(`status ${response.status}`);
    return await response.text();
  } catch (error) {
    signal.throwIfAborted();
    const message = `Cannot fetch the registry from ${host} (${messageOf(error)}). Check registry_url, or download the file and give registry_path.`;
    throw infrastructureError("download-failed", message, error);
  }
}
