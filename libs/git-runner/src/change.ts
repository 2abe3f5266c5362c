import { resolve } from "node:path";
import type { Change, Commit, OtherTask, TaskLayout } from "@benchgate/registry";
import { type Finding, getOrAdd, someOf, usageError } from "@benchgate/task";
import pLimit from "p-limit";
import { ExportFolder } from "./export/folder.js";
import { TaskExport } from "./export/task-export.js";
import { type Repository, uncommittedUnder } from "./git/repository.js";
import type { Objects } from "./mirror/objects.js";
import { findChangedTasks } from "./tasks/changed.js";
import { findTasks, readInstructions } from "./tasks/find.js";
import { isPlainPath, tidy, Tree } from "./tasks/tree.js";

export class GitChange implements Change {
  private readonly trees = new Map<string, Promise<Tree>>();
  private readonly folders = new Map<string, ExportFolder>();
  /** Tasks share base images, and none may start while another is half-way through their files. */
  private readonly oneExportAtATime = pLimit(1);

  constructor(
    private readonly objects: Objects,
    readonly headSha: string,
    readonly baseSha: string,
    private readonly mergeBase: string,
    readonly ownCommits: boolean,
    readonly workTree: string | null,
    /** The repository that `--head` names a commit of. */
    private readonly local?: Repository,
  ) {}

  readBaseFile(path: string): Promise<Buffer | null> {
    return this.readFile(path, "base");
  }

  async readChangedFile(path: string): Promise<Buffer | null> {
    return (await this.differs(path, "merge-base", "head")) ? this.readFile(path, "head") : null;
  }

  async has(path: string, commit: Commit): Promise<boolean> {
    return (await this.tree(commit)).has(path);
  }

  async differs(path: string, one: Commit, other: Commit): Promise<boolean> {
    const stateIn = async (commit: Commit): Promise<string> => {
      const tree = await this.tree(commit);
      return (await tree.fileAt(path))?.oid ?? (tree.has(path) ? "no file" : "absent");
    };
    return (await stateIn(one)) !== (await stateIn(other));
  }

  async changedPaths(): Promise<string[]> {
    const [before, after] = await Promise.all([this.tree("merge-base"), this.tree("head")]);
    return after.diff(before);
  }

  async readFile(path: string, commit: Commit): Promise<Buffer | null> {
    return (await this.tree(commit)).readFile(path);
  }

  async changedTasks({ tasksDir, images, ignorePaths }: TaskLayout): ReturnType<Change["changedTasks"]> {
    const folder = tidy(tasksDir);
    if (folder !== "." && !isPlainPath(folder)) {
      const message = `The tasks folder ${tasksDir} is not in the repository. Give a path from its root, such as tasks.`;
      throw usageError("tasks-folder-invalid", message);
    }
    const [before, after] = await Promise.all([this.tree("merge-base"), this.tree("head")]);
    return findChangedTasks(before, after, { tasksDir: folder, images, ignorePaths });
  }

  async caveats({ tasksDir }: TaskLayout): Promise<string[]> {
    const folder = tidy(tasksDir);
    const uncommitted = this.local ? await uncommittedUnder(this.local, this.headSha, folder) : [];
    return [
      this.mergeBase === this.headSha &&
        "The base holds the head already, so nothing differs. Is it merged, or are the two swapped?",
      uncommitted.length > 0 && `Only commits are gated. These look uncommitted: ${someOf(uncommitted)}.`,
    ].filter((caveat) => caveat !== false);
  }

  async baseTasks({ tasksDir }: TaskLayout): Promise<OtherTask[]> {
    const tree = await this.tree("base");
    return readInstructions(tree, [...findTasks(tree, tidy(tasksDir))]);
  }

  exportTask(path: string, { images }: TaskLayout, root: string, from: Commit = "head"): Promise<Finding[]> {
    return this.oneExportAtATime(async () => {
      const tree = await this.tree(from);
      const task = tidy(path);
      if (!isPlainPath(task) || !tree.has(task))
        throw usageError("task-unknown", `The commit ${tree.sha} has no task at ${path}. Check the path.`);
      const folder = getOrAdd(this.folders, resolve(root), () => new ExportFolder(resolve(root)));
      return new TaskExport(tree, task, folder, () => this.readBaseFile(".lfsconfig")).run(images);
    });
  }

  private tree(commit: Commit): Promise<Tree> {
    const sha = { head: this.headSha, base: this.baseSha, "merge-base": this.mergeBase }[commit];
    return getOrAdd(this.trees, sha, () => Tree.read(this.objects, sha));
  }
}
