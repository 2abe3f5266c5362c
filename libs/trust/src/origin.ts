import { existsSync, realpathSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Fork, GitRunner, WorkTree } from "@benchgate/git-runner";
import type { Services } from "@benchgate/registry";
import { copyRootOf, type CallControl } from "@benchgate/runner";
import { ifExists, messageOf, parseJson } from "@benchgate/task";
import { z } from "zod";

const side = z.object({ repo: z.object({ clone_url: z.string() }) });
const eventSchema = z.object({ pull_request: z.object({ head: side, base: side }) });

/** A folder whose files may be other people's. */
export interface Origin {
  root: string;
  /** Null where there is no default branch to compare with. `problem` then says why. */
  tree: WorkTree | null;
  problem?: string;
}

/** Tells the user's own folders from other people's. */
export class Origins {
  constructor(
    private readonly git: GitRunner,
    private readonly services: Services,
  ) {}

  /** Where a folder's files come from. Null if they are the user's own: outside git, or in a repository with no remote. */
  async of(folder: string, signal: AbortSignal = new AbortController().signal): Promise<Origin | null> {
    const real = realOf(folder);
    const copy = copyRootOf(real);
    if (copy !== null) return { root: copy, tree: null, problem: "It came with tasks from git." };
    const root = gitRootAbove(real);
    if (root === null) return null;
    try {
      const tree = await this.git.openWorkTree({ root, fork: await forkOfEvent(this.services.env), signal });
      return tree && { root: tree.root, tree };
    } catch (error) {
      signal.throwIfAborted();
      return { root, tree: null, problem: messageOf(error) };
    }
  }

  /** Whether a checkout has someone else's commits. If so, a notice says that its tasks run as other people's. */
  async hasOthersCommits(root: string, { signal, onEvent }: CallControl): Promise<boolean> {
    const origin = await this.of(root, signal);
    if (!origin || (await origin.tree?.isOwn())) return false;
    const why = origin.tree
      ? `It has commits that were not made in this clone, and are not on the default branch of ${origin.tree.remote}.`
      : origin.problem;
    const message = `The tasks in ${origin.root} run as other people's. ${why} If they are yours, add --trust.`;
    onEvent({ type: "notice", message });
    return true;
  }
}

/** In a workflow that a fork's pull request started: that fork, which the workflow may have checked out as `origin`. */
async function forkOfEvent({ GITHUB_EVENT_PATH: file }: Services["env"]): Promise<Fork | undefined> {
  const text = file ? await ifExists(readFile(file, "utf8")) : null;
  const request = text ? eventSchema.safeParse(parseJson(text)).data?.pull_request : undefined;
  const [url, upstream] = [request?.head.repo.clone_url, request?.base.repo.clone_url];
  return url && upstream && url !== upstream ? { url, upstream } : undefined;
}

/** Git's own search would stop at committed files that look like a bare repository. No commit can hold a `.git`. */
export function gitRootAbove(folder: string): string | null {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? null : gitRootAbove(dirname(folder));
}

/** A path that leads nowhere stays as it is. */
export function realOf(path: string): string {
  return existsSync(path) ? realpathSync(path) : path;
}
