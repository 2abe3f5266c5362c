import type { Services } from "@benchgate/registry";
import { isBenchgateError, messageOf } from "@benchgate/task";
import { wereWrittenHere } from "../commits/own.js";
import { localRefs } from "../commits/refs.js";
import { Git } from "../git/git.js";
import { remoteOf, SERVER, unreachable } from "../git/remote.js";
import { remoteNamesOf, repositoryAt, settingOf, type Repository } from "../git/repository.js";
import { isSameRepository } from "../git/url.js";
import { Objects } from "../mirror/objects.js";
import { Baseline } from "./baseline.js";

const ASK_TIMEOUT_MS = 20_000;
const LOCK_TIMEOUT_SEC = 600;

/** A stranger's repository, and the one that its pull request targets. */
export interface Fork {
  url: string;
  upstream: string;
}

export interface WorkTreeRequest {
  /** A folder that holds a `.git`. */
  root: string;
  /** If this is the checkout's `origin`, its upstream's default branch counts. */
  fork?: Fork;
  signal: AbortSignal;
}

/** The default branch, as the remote itself names it now. */
interface RemoteHead {
  branch: string | undefined;
  sha: string;
}

/** A checkout that has a remote, beside that remote's default branch. It never writes to the repository. */
export class WorkTree {
  readonly root: string;
  /** Why the remote could not be asked, once that was tried. */
  problem: string | undefined;
  #remoteHead: Promise<RemoteHead | null> | undefined;
  #isOwn: Promise<boolean> | undefined;

  private constructor(
    private readonly services: Services,
    private readonly git: Git,
    private readonly repository: Repository,
    /** `upstream`, else `origin`, else the first. */
    readonly remote: string,
  ) {
    this.root = repository.label;
  }

  /**
   * Null if the `.git` is no repository, or one with no remote. A submodule gives the repository
   * around it, whose pull request may have chosen the submodule's remote.
   */
  static async open(services: Services, request: WorkTreeRequest): Promise<WorkTree | null> {
    const { root, fork, signal } = request;
    const git = await Git.create(services.env, signal);
    const found = await repositoryAt(git, root).catch((error: unknown) => {
      if (isBenchgateError(error) && error.message.includes("is not a git repository")) return null;
      throw error;
    });
    if (!found) return null;
    const query = ["-C", root, "rev-parse", "--show-superproject-working-tree"];
    const outer = found.gitDir.includes("/modules/") && (await git.with({ GIT_DIR: undefined }).ask(query));
    const around = outer ? await WorkTree.open(services, { ...request, root: outer }) : null;
    const isFork = fork && isSameRepository(settingOf(found.settings, "remote.origin.url") ?? "", fork.url);
    const repository = isFork
      ? { ...found, settings: [...found.settings, ["remote.upstream.url", fork.upstream] as const] }
      : found;
    const [remote] = remoteNamesOf(repository);
    return around ?? (remote === undefined ? null : new WorkTree(services, git, repository, remote));
  }

  /** Whether HEAD, and what is being merged or picked into it, has only the default branch's commits and this clone's. */
  isOwn(): Promise<boolean> {
    return (this.#isOwn ??= this.#knownTip().then((tip) =>
      wereWrittenHere(this.repository.git, ["HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD"], tip),
    ));
  }

  /** The files at or under these paths that a commit or the index put there. */
  async tracked(paths: readonly string[]): Promise<string[]> {
    const git = this.repository.git.with({ GIT_WORK_TREE: this.root, GIT_LITERAL_PATHSPECS: "1" });
    const args = ["-C", this.root, "ls-files", "-z", "--recurse-submodules", "--", ...paths];
    return (await git.text(args)).split("\0").filter(Boolean);
  }

  /** The commits that stand for the default branch, those that need no network first. */
  async *baselines(): AsyncGenerator<Baseline> {
    const { git } = this.repository;
    const tip = await this.#knownTip();
    if (tip !== null) yield await Baseline.read(this.root, git, tip);
    // The user's own branch may have left it long ago. A stranger could pick a commit whose settings were since revoked.
    const fork = tip !== null && (await this.isOwn()) ? await git.ask(["merge-base", tip, "HEAD"]) : null;
    if (fork !== null && fork !== tip) yield await Baseline.read(this.root, git, fork);
    const head = await this.#askRemote();
    const fetched = head && head.sha !== tip ? await this.#unlessUnreachable(this.#fetch(head.sha)) : null;
    if (fetched) yield fetched;
  }

  /** The default branch's commit, as far as the clone has it. */
  async #knownTip(): Promise<string | null> {
    const { git } = this.repository;
    const find = async (...names: string[]): Promise<string | null> =>
      (await localRefs(this.repository).find(names))?.sha ?? null;
    const tracking = (branch: string): string => `refs/remotes/${this.remote}/${branch}`;
    const named = await find(tracking("HEAD"));
    if (named !== null) return named;
    const usual = await find(tracking("main"), tracking("master"));
    // A shallow checkout has one branch, which may be a pull request's, whatever its name.
    if (usual !== null && (await git.ask(["rev-parse", "--is-shallow-repository"])) === "false") return usual;
    const head = await this.#askRemote();
    return head ? find(...(head.branch === undefined ? [] : [tracking(head.branch)]), head.sha) : usual;
  }

  #askRemote(): Promise<RemoteHead | null> {
    const ask = async (): Promise<RemoteHead | null> => {
      const signal = AbortSignal.any([this.git.signal, AbortSignal.timeout(ASK_TIMEOUT_MS)]);
      const timed = await Git.create(this.services.env, signal);
      const holder = await remoteOf(timed, this.repository, this.remote);
      const source = holder.kind === "server" ? SERVER : holder.gitDir;
      const git = holder.kind === "server" ? holder.git : this.git;
      const { ok, stdout, stderr } = await git.attempt(["ls-remote", "--symref", source, "HEAD"]);
      if (!ok && holder.kind === "server") throw unreachable(holder, stderr);
      const sha = /^([0-9a-f]+)\tHEAD$/m.exec(stdout)?.[1];
      return sha ? { sha, branch: /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(stdout)?.[1] } : null;
    };
    return (this.#remoteHead ??= this.#unlessUnreachable(ask()));
  }

  async #fetch(sha: string): Promise<Baseline> {
    const holder = await remoteOf(this.git, this.repository, this.remote);
    if (holder.kind === "repository") return Baseline.read(this.root, holder.git, sha);
    const { git, services } = this;
    const purpose = "fetch of the default branch";
    const user = { purpose, lockTimeoutSec: LOCK_TIMEOUT_SEC, signal: git.signal, onNotice: () => undefined };
    const { shas, objects } = await Objects.open(git, services, user, [holder], [{ ref: "HEAD", sha }]);
    return Baseline.read(this.root, objects.git, shas[0] ?? sha, objects);
  }

  async #unlessUnreachable<T>(asking: Promise<T>): Promise<T | null> {
    try {
      return await asking;
    } catch (error) {
      this.git.signal.throwIfAborted();
      this.problem = messageOf(error);
      return null;
    }
  }
}
