import { join } from "node:path";
import type { Config } from "@benchgate/config";
import type { Change, OtherTask, StageTask } from "@benchgate/registry";
import { getOrAdd, readTask, type Finding, type TaskReading } from "@benchgate/task";

type Changed = Pick<StageTask, "path" | "change" | "renamedFrom">;

/** The head's and the base branch's versions of a gate's tasks, written out under its scratch folder. */
export class Checkout {
  readonly headRoot: string;
  readonly baseRoot: string;
  #baseTasks: Promise<OtherTask[]> | undefined;
  readonly #bases = new Map<string, Promise<TaskReading>>();

  constructor(
    private readonly change: Change,
    private readonly config: Config,
    scratchDir: string,
  ) {
    this.headRoot = join(scratchDir, "checkout");
    this.baseRoot = join(scratchDir, "base");
  }

  /** The findings say what could not be written as it is committed. */
  async head(path: string): Promise<{ reading: TaskReading; findings: Finding[] }> {
    const findings = await this.change.exportTask(path, this.config, this.headRoot);
    return { reading: await readTask(join(this.headRoot, path)), findings };
  }

  /** Null if the base branch has no such task. */
  async base(task: Changed): Promise<TaskReading | null> {
    const path = task.renamedFrom ?? task.path;
    if (task.change === "added" || !(await this.#all()).some((other) => other.path === path)) return null;
    return getOrAdd(this.#bases, path, async () => {
      await this.change.exportTask(path, this.config, this.baseRoot, "base");
      return readTask(join(this.baseRoot, path));
    });
  }

  /** The base branch's tasks, but for this one. */
  async otherTasks(task: Changed): Promise<OtherTask[]> {
    return (await this.#all()).filter(({ path }) => path !== task.path && path !== task.renamedFrom);
  }

  #all(): Promise<OtherTask[]> {
    return (this.#baseTasks ??= this.change.baseTasks(this.config));
  }
}
