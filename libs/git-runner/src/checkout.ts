import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Services } from "@benchgate/registry";
import {
  decodeText,
  ifExists,
  sha256,
  someOf,
  taskError,
  usageError,
  writeFileAtomic,
} from "@benchgate/task";
import { FULL_SHA, refsOf } from "./commits/refs.js";
import { ExportFolder } from "./export/folder.js";
import { TaskExport } from "./export/task-export.js";
import { Git } from "./git/git.js";
import { remoteAt } from "./git/remote.js";
import { redact } from "./git/url.js";
import { Objects } from "./mirror/objects.js";
import { findTasks } from "./tasks/find.js";
import { isPlainPath, tidy, Tree } from "./tasks/tree.js";

const LOCK_TIMEOUT_SEC = 1800;

export interface CheckoutRequest {
  url: string;
  /** A branch, a tag, a commit in full, or `HEAD`. */
  ref: string;
  signal: AbortSignal;
  onNotice: (message: string) => void;
}

/**
 * The tasks of one commit of any repository, kept under `BENCHGATE_HOME/tasks`. Files appear there by
 * rename, so none is half-written. A commit that is named by its full SHA and is already kept needs no network.
 */
export class Checkout {
  /** The URL, without any password. */
  readonly label: string;
  private readonly root: string;

  private constructor(
    private readonly services: Services,
    private readonly request: CheckoutRequest,
    readonly sha: string,
    private tree?: Tree,
  ) {
    this.label = redact(request.url);
    const stem = basename(this.label, ".git").replace(/[^\w-]+/g, "_");
    this.root = join(services.home, "tasks", `git-${shortHash(this.label)}-${sha}`, stem.slice(0, 60));
  }

  static async open(services: Services, request: CheckoutRequest): Promise<Checkout> {
    if (FULL_SHA.test(request.ref)) return new Checkout(services, request, request.ref);
    const tree = await fetchTree(services, request);
    return new Checkout(services, request, tree.sha, tree);
  }

  /** Sorted, and relative to the repository's root. */
  async tasksUnder(folder: string): Promise<string[]> {
    const listing = await this.cached(`tasks ${folder}`, (tree) => {
      const tasks = [...findTasks(tree, this.plain(folder))].sort();
      if (tasks.length === 0) throw this.lacks(`task in ${folder}`);
      return Promise.resolve(tasks.join("\0"));
    });
    return listing.split("\0");
  }

  readText(path: string): Promise<string> {
    return this.cached(`file ${path}`, async (tree) => {
      const bytes = await tree.readFile(this.plain(path));
      if (!bytes) throw this.lacks(`file ${path}`);
      return decodeText(bytes);
    });
  }

  /** Writes those of the tasks that are not there yet. */
  async write(paths: readonly string[]): Promise<void> {
    const wanted = paths.filter((path) => !this.holds(path)).map((path) => this.plain(path));
    if (wanted.length === 0) return;
    const tree = await this.fetched();
    const absent = wanted.filter((path) => !tree.has(tidy(`${path}/task.toml`)));
    if (absent.length > 0) throw this.lacks(`task.toml in ${someOf(absent)}`);
    await tree.objects.require(
      wanted.flatMap((path) => tree.under(path)).filter(({ type }) => type !== "submodule"),
    );

    const readLfsConfig = (): Promise<Buffer | null> => tree.readFile(".lfsconfig");
    await mkdir(dirname(this.root), { recursive: true });
    const drafts = await mkdtemp(join(dirname(this.root), ".draft-"));
    try {
      for (const [index, path] of wanted.entries()) {
        const draft = join(drafts, String(index));
        const [flaw] = await new TaskExport(tree, path, new ExportFolder(draft), readLfsConfig).run({});
        if (flaw) throw taskError(flaw.rule, `In ${this.label} at ${this.sha}, ${flaw.message}`);
        await mkdir(dirname(this.dirOf(path)), { recursive: true });
        await rename(join(draft, path), this.dirOf(path)).catch((error: unknown) => {
          // Another job may have been quicker.
          if (!this.holds(path)) throw error;
        });
      }
    } finally {
      await rm(drafts, { recursive: true, force: true });
    }
  }

  /** Where `write` puts a task. */
  dirOf(path: string): string {
    return join(this.root, this.plain(path));
  }

  private holds(path: string): boolean {
    return existsSync(join(this.dirOf(path), "task.toml"));
  }

  private async fetched(): Promise<Tree> {
    return (this.tree ??= await fetchTree(this.services, this.request));
  }

  private async cached(key: string, read: (tree: Tree) => Promise<string>): Promise<string> {
    const file = join(dirname(this.root), `.${shortHash(key)}`);
    const kept = await ifExists(readFile(file, "utf8"));
    if (kept !== null) return kept;
    const text = await read(await this.fetched());
    await mkdir(dirname(file), { recursive: true });
    await writeFileAtomic(file, text);
    return text;
  }

  private plain(given: string): string {
    const path = tidy(given);
    if (path === "." || isPlainPath(path)) return path;
    throw usageError("bad-path", `${given} is not in ${this.label}. Give a path from the repository's root.`);
  }

  private lacks(what: string): Error {
    return usageError("bad-path", `${this.label} has no ${what} at ${this.sha}. Check the path.`);
  }
}

async function fetchTree(services: Services, request: CheckoutRequest): Promise<Tree> {
  const { url, ref, signal, onNotice } = request;
  const git = await Git.create(services.env, signal);
  const holder = await remoteAt(git, url);
  const tip = await (await refsOf(holder, true)).find([ref]);
  if (!tip) {
    const message = `${holder.label} has no branch, tag or commit "${ref}". Check it, and give a commit in full.`;
    throw usageError("head-unknown", message);
  }
  const user = { purpose: `checkout of ${ref}`, lockTimeoutSec: LOCK_TIMEOUT_SEC, signal, onNotice };
  const { shas, objects } = await Objects.open(git, services, user, [holder], [tip]);
  return Tree.read(objects, shas[0] ?? tip.sha);
}

function shortHash(text: string): string {
  return sha256(text).slice(0, 12);
}
