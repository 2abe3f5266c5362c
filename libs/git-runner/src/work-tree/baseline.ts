import { existsSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { getOrAdd, gitBlobId, sha256 } from "@benchgate/task";
import type { Git } from "../git/git.js";
import { repositoryAt } from "../git/repository.js";
import { pointerText } from "../mirror/lfs.js";
import type { Objects } from "../mirror/objects.js";
import { entriesIn, type Entry, foldersAbove, LIST_TREE } from "../tasks/tree.js";

/** A file on disk. The bytes of a link are its target. */
export interface FileContent {
  isLink: boolean;
  bytes: Buffer;
}

/** A commit of the default branch, to compare a work tree's files with. Paths start at the work tree's root. */
export class Baseline {
  readonly #submodules = new Map<string, Promise<Baseline>>();

  private constructor(
    private readonly root: string,
    private readonly git: Git,
    private readonly entries: ReadonlyMap<string, Entry>,
    private readonly objects?: Objects,
  ) {}

  /** A commit that `git` lacks has no files. `objects` fetches the blobs of a server's commit. */
  static async read(root: string, git: Git, sha: string, objects?: Objects): Promise<Baseline> {
    const listing = (await git.ask([...LIST_TREE, sha])) ?? "";
    const entries = [...entriesIn(listing)].map((entry) => [entry.path, entry] as const);
    return new Baseline(root, git, new Map(entries), objects);
  }

  /** Whether a checkout of the commit could have written this. It runs none of git's filters to find out. */
  async holds(path: string, { isLink, bytes }: FileContent): Promise<boolean> {
    const entry = (await this.#find(path))?.entry;
    if (!entry || isLink !== (entry.type === "link")) return false;
    const algorithm = entry.oid.length === 64 ? "sha256" : "sha1";
    const isBlob = (blob: Buffer): boolean => gitBlobId(blob, algorithm) === entry.oid;
    return (
      isBlob(bytes) ||
      isBlob(withUnixLines(bytes)) ||
      isBlob(Buffer.from(pointerText(sha256(bytes), bytes.length)))
    );
  }

  /** Null if the commit has no such regular file, or its content cannot be fetched. */
  async readFile(path: string): Promise<Buffer | null> {
    const found = await this.#find(path);
    if (!found || found.entry.type === "link") return null;
    const { holder, entry } = found;
    await holder.objects?.obtain([{ path, oid: entry.oid }]);
    const { stdout, ending } = holder.git.start(["cat-file", "blob", entry.oid]);
    const bytes = await buffer(stdout);
    return (await ending()).ok ? bytes : null;
  }

  /** In a submodule, the commit that this one pins decides. */
  async #find(path: string): Promise<{ holder: Baseline; entry: Entry } | undefined> {
    const entry = this.entries.get(path);
    if (entry) return { holder: this, entry };
    for (const folder of foldersAbove(path)) {
      const pinned = this.entries.get(folder);
      if (pinned?.type !== "submodule") continue;
      const submodule = getOrAdd(this.#submodules, folder, () => this.#readSubmodule(folder, pinned.oid));
      return (await submodule).#find(path.slice(folder.length + 1));
    }
    return undefined;
  }

  async #readSubmodule(folder: string, sha: string): Promise<Baseline> {
    const root = join(this.root, folder);
    // Without a .git, git would take committed files for a bare repository, and read their configuration.
    const git = existsSync(join(root, ".git")) ? (await repositoryAt(this.git, root)).git : this.git;
    return Baseline.read(root, git, sha);
  }
}

function withUnixLines(bytes: Buffer): Buffer {
  return Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1");
}
