import { resolve } from "node:path";
import type { Change, OtherTask, TaskLayout } from "@benchgate/registry";
import { type Finding, someOf, usageError } from "@benchgate/task";
import pLimit from "p-limit";
import { ExportFolder } from "./export/folder.js";
import { TaskExport } from "./export/task-export.js";
import type { Repository } from "./git/repository.js";
import { Lfs } from "./mirror/lfs.js";
import type { Objects } from "./mirror/objects.js";
import { findChangedTasks } from "./tasks/changed.js";
import { findTasks } from "./tasks/find.js";
import { ImageGraph } from "./tasks/image-graph.js";
import { readInstructions } from "./tasks/texts.js";
import { isPlainPath, relativeTo, tidy, Tree } from "./tasks/tree.js";
import { uncommittedUnder } from "./tasks/uncommitted.js";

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
    /** The repository that `--head` names a commit of. */
    private readonly local?: Repository,
  ) {}

  readBaseFile(path: string): Promise<Buffer | null> {
    return this.readFile(this.baseSha, path);
  }

  async readChangedFile(path: string): Promise<Buffer | null> {
    const [before, after] = await Promise.all([this.tree(this.mergeBase), this.tree(this.headSha)]);
    return before.get(path)?.oid === after.get(path)?.oid ? null : this.readFile(this.headSha, path);
  }

  private async readFile(sha: string, path: string): Promise<Buffer | null> {
    const file = await (await this.tree(sha)).fileAt(path);
    if (!file) return null;
    await this.objects.require([file]);
    return (await this.objects.read([file], Infinity)).get(file.oid) ?? null;
  }

  async changedTasks({ tasksDir, images }: TaskLayout): ReturnType<Change["changedTasks"]> {
    const folder = tidy(tasksDir);
    if (folder !== "." && !isPlainPath(folder)) {
      const message = `The tasks folder ${tasksDir} is not in the repository. Give a path from its root, such as tasks.`;
      throw usageError("tasks-folder-invalid", message);
    }
    const [before, after] = await Promise.all([this.tree(this.mergeBase), this.tree(this.headSha)]);
    return findChangedTasks(before, after, folder, new ImageGraph(this.objects, after, images));
  }

  async caveats({ tasksDir }: TaskLayout): Promise<string[]> {
    const folder = tidy(tasksDir);
    const [before, after] = await Promise.all([this.tree(this.mergeBase), this.tree(this.headSha)]);
    const outside = [...after.diff(before)].filter(
      (path) => /(^|\/)task\.toml$/.test(path) && after.has(path) && relativeTo(folder, path) === null,
    );
    if (outside.length > 0 && after.under(folder).length + before.under(folder).length === 0) {
      const message = `The repository has no folder ${tasksDir}, and ${someOf(outside, 3)} would pass untested. Set tasksDir in benchgate.yaml.`;
      throw usageError("tasks-folder-invalid", message);
    }
    const uncommitted = this.local ? await uncommittedUnder(this.local, this.headSha, folder) : [];
    return [
      this.mergeBase === this.headSha &&
        "The base holds the head already, so nothing differs. Is it merged, or are the two swapped?",
      outside.length > 0 && `Not tested, because tasksDir is ${tasksDir}: ${someOf(outside)}.`,
      uncommitted.length > 0 && `Only commits are gated. These look uncommitted: ${someOf(uncommitted)}.`,
    ].filter((caveat) => caveat !== false);
  }

  async baseTasks({ tasksDir }: TaskLayout): Promise<OtherTask[]> {
    const tree = await this.tree(this.baseSha);
    return readInstructions(this.objects, tree, [...findTasks(tree, tidy(tasksDir))]);
  }

  exportTask(path: string, { images }: TaskLayout, root: string, from = "head"): Promise<Finding[]> {
    const sha = from === "base" ? this.baseSha : this.headSha;
    return this.oneExportAtATime(async () => {
      const tree = await this.tree(sha);
      const task = tidy(path);
      if (!isPlainPath(task) || !tree.has(task)) {
        throw usageError("task-unknown", `The commit ${sha} has no task at ${path}. Check the path.`);
      }
      const folder = this.folders.get(resolve(root)) ?? new ExportFolder(resolve(root));
      this.folders.set(resolve(root), folder);
      const builds = Object.values(images).some(({ build }) => build);
      const graph = builds ? new ImageGraph(this.objects, tree, images) : null;
      const lfs = new Lfs(this.objects, () => this.readBaseFile(".lfsconfig"));
      return new TaskExport(this.objects, lfs, folder, task).run(tree, graph);
    });
  }

  private tree(sha: string): Promise<Tree> {
    const tree = this.trees.get(sha) ?? Tree.read(this.objects, sha);
    this.trees.set(sha, tree);
    return tree;
  }
}
