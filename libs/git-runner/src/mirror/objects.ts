import { buffer } from "node:stream/consumers";
import { type BenchgateError, infrastructureError, isBenchgateError, someOf } from "@benchgate/task";
import type { Git } from "../git/git.js";
import type { Remote, Server } from "../git/remote.js";
import type { Repository } from "../git/repository.js";
import { streamBlobs } from "./blob-stream.js";
import { fetchBlobs, fetchCommits, type Tip } from "./fetch.js";
import { lacking, type Mirror } from "./mirror.js";

interface File {
  path: string;
  oid: string;
}

/** Every object that one gate can read: the mirror's, borrowed ones, and those that a server will send. */
export class Objects {
  readonly git: Git;
  readonly repositories: Repository[];
  readonly servers: Server[];

  /** `sources` starts with the one that has the commits. `refs` names them there, if it is a server. */
  constructor(
    git: Git,
    readonly mirror: Mirror,
    private readonly sources: readonly [Remote, ...Remote[]],
    private readonly refs: string[],
  ) {
    this.repositories = sources.filter((source) => source.kind === "repository");
    this.servers = sources.filter((source) => source.kind === "server");
    const borrowed = this.repositories.map(({ gitDir }) => gitDir);
    this.git = mirror.reader(git, borrowed);
  }

  /** The objects of one commit, which is fetched if a server holds it. `sha` differs from the tip's if its ref has just moved. */
  static async ofTip(
    git: Git,
    mirror: Mirror,
    holder: Remote,
    tip: Tip,
  ): Promise<{ sha: string; objects: Objects }> {
    const [sha = tip.sha] = holder.kind === "server" ? await fetchCommits(mirror, holder, [tip]) : [];
    return { sha, objects: new Objects(git, mirror, [holder], [tip.ref]) };
  }

  /** Fetches the files' blobs in one batch, and gives the files that no source has. */
  async obtain<T extends File>(files: readonly T[]): Promise<T[]> {
    const wanted = files.map(({ oid }) => oid);
    let absent = await lacking(this.git, wanted);
    let failure: BenchgateError | undefined;
    for (const server of this.servers) {
      if (absent.length === 0) break;
      await fetchBlobs(this.mirror, server, absent, this.refs).catch((error: unknown) => {
        if (!isBenchgateError(error) || !error.kind.startsWith("remote-")) throw error;
        failure ??= error;
      });
      absent = await lacking(this.git, absent);
    }
    const oids = new Set(absent);
    const lost = files.filter(({ oid }) => oids.has(oid));
    if (failure && lost.length > 0) {
      throw infrastructureError(failure.kind, `Cannot read ${nameFiles(lost)}. ${failure.message}`, failure);
    }
    return lost;
  }

  async require(files: readonly File[]): Promise<void> {
    const lost = await this.obtain(files);
    if (lost.length === 0) return;
    throw infrastructureError(
      "blob-missing",
      `${this.sources[0].label} lacks the content of ${nameFiles(lost)}. ` +
        "It is a partial or damaged copy: gate from a complete one.",
    );
  }

  /** Contents by object id. A file that is absent, or over `maxBytes`, is left out. */
  async read(files: readonly File[], maxBytes: number): Promise<Map<string, Buffer>> {
    const lost = new Set(await this.obtain(files));
    const contents = new Map<string, Buffer>();
    const present = files.filter((file) => !lost.has(file));
    for await (const [{ oid }, { size, content }] of streamBlobs(this.git, present)) {
      if (size <= maxBytes) contents.set(oid, await buffer(content));
    }
    return contents;
  }
}

export function nameFiles(files: readonly { path: string }[]): string {
  return someOf(files.map(({ path }) => path));
}
