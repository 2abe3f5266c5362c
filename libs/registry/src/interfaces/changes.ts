import type { BaseImages, Finding, GatedTask } from "@benchgate/task";
import type { OtherTask } from "./check.js";

export interface ChangeRequest {
  /** A path or a URL. */
  repo: string;
  /** `sha` names one commit of the pull request, in place of its head. */
  target: { pr: number; sha?: string } | { head: string };
  /** Has the head and the base, whatever remotes `repo` has. */
  upstream?: { url: string; token?: string };
  base: string | null;
  remote: string | null;
  lockTimeoutSec: number;
  signal: AbortSignal;
  onNotice: (message: string) => void;
}

export type ChangedTask = Pick<GatedTask, "name" | "path" | "change" | "renamedFrom" | "changedBaseImages">;

export interface TaskLayout {
  /** The folder that holds the tasks, at any depth, relative to the repository's root. */
  tasksDir: string;
  images: BaseImages;
  /** Globs of folders and links that hold no task of the benchmark. */
  ignorePaths?: readonly string[];
}

/** The merge base is where the head left the base branch. */
export type Commit = "head" | "base" | "merge-base";

export interface ChangedTasks {
  /** Sorted by path. */
  tasks: ChangedTask[];
  /** Errors about changed tasks that cannot be among `tasks`. Their files are relative to the repository. */
  untested: Finding[];
  /** What would be among either, but for `ignorePaths`. */
  ignored: string[];
  /** Other files that changed under the tasks folder. */
  strayFiles: string[];
}

/** A pull request, pinned to two commits. All paths are relative to the repository's root. */
export interface Change {
  readonly headSha: string;
  /** The tip of the base branch. The diff starts at its merge base with the head. */
  readonly baseSha: string;
  /** Whether the head's commits are known to have been written in the user's own clone. */
  readonly ownCommits: boolean;
  /** The top of the clone's files on this machine, if it has any. */
  readonly workTree: string | null;
  readFile(path: string, commit: Commit): Promise<Buffer | null>;
  /** Whether a file, a link or a folder is there. */
  has(path: string, commit: Commit): Promise<boolean>;
  /** Whether a file differs between two commits, or the file that it is a link to does. */
  differs(path: string, one: Commit, other: Commit): Promise<boolean>;
  changedPaths(): Promise<string[]>;
  readBaseFile(path: string): Promise<Buffer | null>;
  /** The head's file, if the pull request adds or changes it. */
  readChangedFile(path: string): Promise<Buffer | null>;
  changedTasks(layout: TaskLayout): Promise<ChangedTasks>;
  /**
   * Writes the head's committed bytes of a task to the same path under `root`, with the files that its
   * base images are built from. The findings say what the pull request's author has to mend.
   * It may be called for several tasks at once.
   */
  exportTask(path: string, layout: TaskLayout, root: string, from?: "head" | "base"): Promise<Finding[]>;
  /** Why the gate may test less than its user expects, such as that some work is not committed. */
  caveats(layout: TaskLayout): Promise<string[]>;
  baseTasks(layout: TaskLayout): Promise<OtherTask[]>;
}

export interface ChangeSource {
  open(request: ChangeRequest): Promise<Change>;
}
