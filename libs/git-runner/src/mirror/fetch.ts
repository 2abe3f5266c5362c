import { infrastructureError } from "@benchgate/task";
import type { Ending, Git } from "../git/git.js";
import { SERVER, type Server, unreachable } from "../git/remote.js";
import { lacking, type Mirror, type Scratch } from "./mirror.js";

/** A commit on a server, and the name to fetch it by. */
export interface Tip {
  ref: string;
  sha: string;
}

const FETCH_OPTIONS = ["--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--stdin"];
const FILTER_REFUSED = /filter .*not supported|filtering capability not negotiated/;
const DELTA_BASE_ABSENT = /unresolved delta|from promisor remote/;
/** Hides what the mirror has, so that the server sends everything. */
const FROM_NOTHING = { GIT_ALTERNATE_OBJECT_DIRECTORIES: "" };
const SHA_REFUSED = /does not allow request for unadvertised object/;

/** Fetches commits with their history and trees, and gives their SHAs, which differ if a ref has just moved. */
export function fetchCommits(mirror: Mirror, server: Server, tips: readonly Tip[]): Promise<string[]> {
  return mirror.change(async (scratch) => {
    await mirror.dropBrokenTips(server.git);
    const advertised = tips.map(({ sha }) => sha);
    if ((await lacking(mirror.reader(server.git), advertised)).length === 0) return advertised;
    await mirror.mergeSmallPacks(server.git, scratch);

    const git = fetcher(server, scratch);
    const refspecs = tips.map(({ ref }, index) => `+${ref}:refs/fetched/${index}`);
    let { ok, stderr } = await fetch(git, refspecs);
    // A server that has stopped filtering sends changes to blobs that it once left out.
    if (!ok && DELTA_BASE_ABSENT.test(stderr))
      ({ ok, stderr } = await fetch(git.with(FROM_NOTHING), refspecs));
    if (/shallow roots are not allowed/.test(stderr)) {
      const message = `${server.label} is shallow, so it lacks history. Run git fetch --unshallow in it.`;
      throw infrastructureError("remote-shallow", message);
    }
    if (!ok) throw unreachable(server, stderr);

    const shas = await git.lines(["rev-parse", ...tips.map((_, index) => `refs/fetched/${index}^{commit}`)]);
    await mirror.keepObjects(scratch);
    for (const [index, { ref, sha }] of tips.entries())
      await mirror.keepTip(scratch, ref, shas[index] ?? sha);
    return shas;
  });
}

/** Fetches blobs in one request. Those that the server says it lacks are left out. */
export function fetchBlobs(mirror: Mirror, server: Server, oids: string[], refs: string[]): Promise<void> {
  return mirror.change(async (scratch) => {
    await mirror.dropBrokenTips(server.git);
    // Told of our commits, the server would take it that we have their blobs.
    const git = fetcher(server, scratch).with({}, [["fetch.negotiationAlgorithm", "noop"]]);
    let wanted = await lacking(mirror.reader(server.git), oids);
    while (wanted.length > 0) {
      let { ok, stderr } = await fetch(git, wanted);
      if (!ok && SHA_REFUSED.test(stderr) && refs.length > 0) {
        // Git's first protocol gives blobs only with whole commits.
        ({ ok, stderr } = await fetch(git.with(FROM_NOTHING), refs, "--no-filter"));
      }
      if (ok) return mirror.keepObjects(scratch);
      const others = wanted.filter((oid) => !stderr.includes(oid));
      if (others.length === wanted.length) throw unreachable(server, stderr);
      wanted = others;
    }
  });
}

function fetcher(server: Server, scratch: Scratch): Git {
  // Git would fetch each object that it misses by starting another fetch, which may miss it too.
  return server.git.with({ ...scratch.env, GIT_NO_LAZY_FETCH: "1" }, [
    [`remote.${SERVER}.promisor`, "true"],
    [`remote.${SERVER}.partialCloneFilter`, "blob:none"],
    ["protocol.version", "2"],
    // One pack appears at once. Loose objects could leave a commit without its trees.
    ["fetch.unpackLimit", "1"],
    ["fetch.writeCommitGraph", "false"],
  ]);
}

async function fetch(git: Git, wanted: readonly string[], filter = "--filter=blob:none"): Promise<Ending> {
  const ending = await git.attempt(["fetch", ...FETCH_OPTIONS, filter, SERVER], `${wanted.join("\n")}\n`);
  const retry = !ending.ok && filter !== "--no-filter" && FILTER_REFUSED.test(ending.stderr);
  return retry ? fetch(git, wanted, "--no-filter") : ending;
}
