import { basename, join } from "node:path";
import type { Config } from "@benchgate/config";
import type { GitRunner } from "@benchgate/git-runner";
import type { Converter } from "@benchgate/parity";
import type { Services } from "@benchgate/registry";
import type { CallControl } from "@benchgate/runner";
import type { JobRequest } from "@benchgate/store";
import { BenchgateError, digestOf, findTasks, resolvePath } from "@benchgate/task";
import { localTaskPath } from "../job/paths.js";
import type { Dataset, JobFile } from "../job/schema.js";
import { Listings } from "./listings.js";
import { TaskFilters } from "./task-filters.js";

type Conversion = Awaited<ReturnType<Converter["open"]>>;
type FoundTask = JobRequest["tasks"][number];

/** Turns a job's data sets and tasks into folders. Those from git or an adapter go under `BENCHGATE_HOME`. */
export class Datasets {
  constructor(
    private readonly converter: Converter,
    private readonly git: GitRunner,
    private readonly services: Services,
    private readonly cwd: string,
  ) {}

  /** A task that two data sets hold runs for each, so that neither's mean lacks it. */
  async tasksOf({ datasets, tasks }: JobFile, config: Config, control: CallControl): Promise<FoundTask[]> {
    const notice = (message: string): void => control.onEvent({ type: "notice", message });
    const listings = new Listings(this.git, this.cwd, control.signal, notice);
    const filters = new TaskFilters();
    const found: FoundTask[][] = [];
    for (const dataset of datasets) {
      const { adapter, source, options } = dataset;
      if (adapter) {
        const conversion = await this.converter.open({ adapter, source, options }, config, control);
        found.push(await this.#converted(dataset, filters, conversion, config));
      } else if (dataset.repo ?? dataset.name) found.push(await listed(dataset, filters, listings));
      else found.push(await this.#local(dataset, filters));
    }
    filters.check().forEach(notice);
    const dirs = await listings.fetch(tasks.map((task) => ({ ...task, path: task.path ?? "" })));
    for (const [index, dir] of dirs.entries())
      found.push(inDataset(await findTasks(dir), tasks[index]?.source));
    return [...new Map(found.flat().map((task) => [JSON.stringify(task), task])).values()];
  }

  async #local(dataset: Dataset, filters: TaskFilters): Promise<FoundTask[]> {
    const root = localTaskPath(this.cwd, dataset.path ?? "");
    const dirs = await findTasks(root);
    const taken = filters.select(dirs, (dir) => [basename(dir)], dataset);
    return inDataset(taken, dirs[0] === root ? null : basename(root));
  }

  async #converted(
    dataset: Dataset,
    filters: TaskFilters,
    conversion: Conversion,
    config: Config,
  ): Promise<FoundTask[]> {
    const { adapter, benchmark } = conversion;
    const variant = digestOf([
      benchmark.version,
      dataset.source && resolvePath(this.cwd, dataset.source, "The source"),
      config.options.adapters[adapter],
      dataset.options,
    ]);
    const dir = join(this.services.home, "tasks", `${adapter}-${variant.slice(0, 8)}`);
    const taken = filters.select(benchmark.instances, (id) => [id, conversion.nameOf(id)], dataset);
    const { tasks } = await conversion.write(taken, dir, true);
    // A job that quietly lacked an instance would report a mean of something else.
    const failure = tasks.find((task) => task.error)?.error;
    if (failure) {
      const message = `${failure.message}\nMend that, or list the instance under exclude_task_names.`;
      throw new BenchgateError(failure.owner, failure.kind, message);
    }
    const dirs = tasks.flatMap((task) => task.path ?? []);
    return inDataset(dirs, adapter);
  }
}

async function listed(dataset: Dataset, filters: TaskFilters, listings: Listings): Promise<FoundTask[]> {
  const { title, tasks } = await listings.list(dataset);
  const dirs = await listings.fetch(filters.select(tasks, ({ path }) => [basename(path)], dataset));
  // A registry from elsewhere may name folders of this machine too.
  const foreign = Boolean(dataset.repo ?? dataset.registry_url);
  return inDataset(dirs, title).map((task) => (foreign ? { ...task, foreign } : task));
}

function inDataset(dirs: readonly string[], dataset: string | null | undefined): FoundTask[] {
  return dirs.map((dir) => (dataset ? { dir, dataset } : { dir }));
}
