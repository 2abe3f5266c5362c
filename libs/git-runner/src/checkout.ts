import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Services } from "@benchgate/registry";
import { ifExists, someOf, taskError, usageError, writeFileAtomic } from "@benchgate/task";
import { localRefs, serverRefs } from "./commits/refs.js";
import { ExportFolder } from "./export/folder.js";
import { TaskExport } from "./export/task-export.js";
import { Git } from "./git/git.js";
import { remoteAt } from "./git/remote.js";
import { redact } from "./git/url.js";
import { fetchCommits } from "./mirror/fetch.js";
import { Lfs } from "./mirror/lfs.js";
import { Mirror } from "./mirror/mirror.js";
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

interface Commit {
  sha: string;
  objects: Objects;
  tree: Tree;
}

/**
 * The tasks of one commit of any repository, kept under `BENCHGATE_HOME/tasks`. Everything appears there
 * by rename, so what is there is whole. A commit that is named in full and is there needs no network.
 */
export class Checkout {
  /** The URL, without any password. */
  readonly label: string;
  private readonly root: string;

  private constructor(
    private readonly services: Services,
    private readonly request: CheckoutRequest,
    readonly sha: string,
    private commit?: Commit,
  ) {
    this.label = redact(request.url);
    const stem = basename(this.label, ".git").replace(/[^\w-]+/g, "_");
    this.root = join(services.home, "tasks", `git-${shortHash(this.label)}-${sha}`, stem.slice(0, 60));
  }

  static async open(services: Services, request: CheckoutRequest): Promise<Checkout> {
    if (/^([0-9a-f]{40}|[0-9a-f]{64})$/.test(request.ref))
      return new Checkout(services, request, request.ref);
    const commit = await fetchCommit(services, request);
    return new Checkout(services, request, commit.sha, commit);
  }

  /** Sorted, and relative to the repository's root. */
  async tasksUnder(folder: string): Promise<string[]> {
    const listing = await this.remembered(`tasks ${folder}`, ({ tree }) => {
      const tasks = [...findTasks(tree, this.plain(folder))].sort();
      if (tasks.length === 0) throw this.lacks(`task in ${folder}`);
      return Promise.resolve(tasks.join("\0"));
    });
    return listing.split("\0");
  }

  readText(path: string): Promise<string> {
    return this.remembered(`file ${path}`, async (commit) => {
      const bytes = await fileOf(commit, this.plain(path));
      if (!bytes) throw this.lacks(`file ${path}`);
      return bytes.toString();
    });
  }

  /** Writes those of the tasks that are not there yet. */
  async write(paths: readonly string[]): Promise<void> {
    const wanted = paths.filter((path) => !this.holds(path)).map((path) => this.plain(path));
    if (wanted.length === 0) return;
    const commit = await this.fetched();
    const { objects, tree } = commit;
    const absent = wanted.filter((path) => !tree.has(tidy(`${path}/task.toml`)));
    if (absent.length > 0) throw this.lacks(`task.toml in ${someOf(absent)}`);
    await objects.require(
      wanted.flatMap((path) => tree.under(path)).filter(({ type }) => type !== "submodule"),
    );

    const lfs = new Lfs(objects, () => fileOf(commit, ".lfsconfig"));
    await mkdir(dirname(this.root), { recursive: true });
    const drafts = await mkdtemp(join(dirname(this.root), ".draft-"));
    try {
      for (const [index, path] of wanted.entries()) {
        const draft = join(drafts, String(index));
        const [flaw] = await new TaskExport(objects, lfs, new ExportFolder(draft), path).run(tree, null);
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

  private async fetched(): Promise<Commit> {
    return (this.commit ??= await fetchCommit(this.services, this.request));
  }

  private async remembered(key: string, read: (commit: Commit) => Promise<string>): Promise<string> {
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

async function fetchCommit(services: Services, request: CheckoutRequest): Promise<Commit> {
  const { url, ref, signal } = request;
  const git = await Git.create(services.env, signal);
  const holder = await remoteAt(git, url);
  const tip = await (holder.kind === "server" ? await serverRefs(holder, true) : localRefs(holder)).find([
    ref,
  ]);
  if (!tip) {
    const message = `${holder.label} has no branch, tag or commit "${ref}". Check it, and give a commit in full.`;
    throw usageError("head-unknown", message);
  }
  const mirror = await Mirror.open(holder.label, tip.sha, services, {
    ...request,
    repo: url,
    target: { head: ref },
    base: null,
    remote: null,
    lockTimeoutSec: LOCK_TIMEOUT_SEC,
  });
  const [sha = tip.sha] = holder.kind === "server" ? await fetchCommits(mirror, holder, [tip]) : [];
  const objects = new Objects(git, mirror, [holder], holder.kind === "server" ? [tip.ref] : []);
  return { sha, objects, tree: await Tree.read(objects, sha) };
}

async function fileOf({ objects, tree }: Commit, path: string): Promise<Buffer | null> {
  const file = await tree.fileAt(path);
  if (!file) return null;
  await objects.require([file]);
  return (await objects.read([file], Infinity)).get(file.oid) ?? null;
}

function shortHash(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}
