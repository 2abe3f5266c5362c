import { buffer } from "node:stream/consumers";
import type { Services } from "@benchgate/registry";
import { type BenchgateError, infrastructureError, isBenchgateError, someOf } from "@benchgate/task";
import type { Git } from "../git/git.js";
import type { Remote, Server } from "../git/remote.js";
import type { Repository } from "../git/repository.js";
import { streamBlobs } from "./blob-stream.js";
import { fetchBlobs, fetchCommits, type Tip } from "./fetch.js";
import { lacking, Mirror, type MirrorUser } from "./mirror.js";

interface File {
  path: string;
  oid: string;
}

/** Every object that one gate can read: the mirror's, borrowed ones, and those that a server will send. */
export class Objects {
  readonly git: Git;
  readonly repositories: Repository[];
  readonly servers: Server[];

  /** `refs` names the commits in the first source, if that is a server. */
  private constructor(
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

  /** The first source has the tips, and a server's are fetched. Their `shas` differ if a ref has just moved. */
  static async open(
    git: Git,
    services: Services,
    user: MirrorUser,
    sources: readonly [Remote, ...Remote[]],
    tips: readonly [Tip, ...Tip[]],
  ): Promise<{ shas: string[]; objects: Objects }> {
    const [holder] = sources;
    const mirror = await Mirror.open(holder.label, tips[0].sha, services, user);
    const fetches = holder.kind === "server";
    const shas = fetches ? await fetchCommits(mirror, holder, tips) : tips.map(({ sha }) => sha);
    return { shas, objects: new Objects(git, mirror, sources, fetches ? tips.map(({ ref }) => ref) : []) };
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
