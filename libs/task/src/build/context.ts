import { realpath } from "node:fs/promises";
import { basename, dirname, posix } from "node:path";
import { taskError } from "../errors.js";
import { digestEntries } from "../files/digest.js";
import { entriesIn, entryAt, walk, type Entry } from "../files/entries.js";
import { MAX_LINKS, readInside } from "../files/inside.js";
import { decodeText, ifExists } from "../files/text.js";
import { parseDockerfile, type DockerfileSource } from "./dockerfile.js";
import { ignoreRules, type IgnoreRules } from "./dockerignore.js";
import { agree, hasWildcard, sourceSegments, type SourceSegment } from "./wildcards.js";

export type { Entry as ContextEntry };

export interface BuildContext {
  /** The Dockerfile's text. */
  dockerfile: string;
  /** What the build reads, with the folders above it. Sorted, so a folder comes before its content. */
  entries: Entry[];
  /** A SHA-256, in hex. */
  digest: string;
}

/** True for a file that the build reads. It sees only paths, so it knows nothing of links. */
export function contextFilter(
  dockerfileText: string,
  dockerignoreText: string | null,
): (relativePath: string) => boolean {
  const sources = parseDockerfile(dockerfileText).sources.map(({ pattern }) => sourceSegments(pattern));
  const rules = ignoreRules(dockerignoreText);
  return (path) => {
    const names = path.split("/");
    return (
      sources.some((source) => source.length <= names.length && agree(source, names)) && !rules.ignores(path)
    );
  };
}

/** Gathers what sources read. It opens only the folders that they can match. */
class Gatherer {
  readonly entries = new Map<string, Entry>();
  private readonly visited = new Map<string, boolean>();

  constructor(
    private readonly root: string,
    private readonly rules: IgnoreRules,
  ) {}

  /** Resolves to whether the source matches anything. */
  add(pattern: string): Promise<boolean> {
    return this.follow(".", sourceSegments(pattern), 0);
  }

  /** `folder` is always a real folder of the context. As in Docker, `/` and `..` in a link stop at its root. */
  private async follow(folder: string, segments: readonly SourceSegment[], links: number): Promise<boolean> {
    const [segment, ...rest] = segments;
    if (segment === undefined) return this.addFolder(folder);
    if (segment === "..") return this.follow(posix.dirname(folder), rest, links);
    const matches =
      typeof segment === "string"
        ? [await entryAt(this.root, posix.join(folder, segment))]
        : await entriesIn(this.root, folder, segment);
    let found = false;
    for (const entry of matches) {
      if (entry && entry.type !== "special" && (await this.enter(entry, rest, links))) found = true;
    }
    return found;
  }

  private async enter(entry: Entry, rest: readonly SourceSegment[], links: number): Promise<boolean> {
    if (entry.type === "folder") {
      // A link's `a/../b` needs `a` to be there.
      if (rest[0] === "..") await this.keep(entry);
      return this.opens(entry.path) && this.follow(entry.path, rest, links);
    }
    if (entry.linkTarget === undefined) return rest.length === 0 && this.keep(entry);
    if (links >= MAX_LINKS || !(await this.keep(entry))) return false;
    const start = entry.linkTarget.startsWith("/") ? "." : posix.dirname(entry.path);
    const target = entry.linkTarget.split("/").filter((name) => name !== "" && name !== ".");
    return this.follow(start, [...target, ...rest], links + 1);
  }

  private async addFolder(folder: string): Promise<boolean> {
    const known = this.visited.get(folder);
    if (known !== undefined) return known;
    let found = folder === "." || (await this.keep(await entryAt(this.root, folder)));
    for await (const entry of walk(this.root, folder, (path) => this.opens(path))) {
      if (await this.keep(entry)) found = true;
    }
    this.visited.set(folder, found);
    return found;
  }

  private opens(folder: string): boolean {
    return !this.rules.ignores(folder) || this.rules.mayKeepUnder(folder);
  }

  private async keep(entry: Awaited<ReturnType<typeof entryAt>>): Promise<boolean> {
    if (!entry || entry.type === "special" || this.rules.ignores(entry.path)) return false;
    this.entries.set(entry.path, entry);
    for (let up = posix.dirname(entry.path); up !== "." && !this.entries.has(up); up = posix.dirname(up)) {
      const parent = await entryAt(this.root, up);
      if (parent?.type === "folder") this.entries.set(up, parent);
    }
    return true;
  }
}

async function readBuildFiles(
  contextDir: string,
  dockerfilePath: string,
): Promise<{ dockerfile: string; rules: IgnoreRules }> {
  const real = await ifExists(realpath(dockerfilePath));
  const dockerfile = real === null ? null : await readInside(dirname(real), basename(real));
  if (!dockerfile) throw taskError("file-missing", `${dockerfilePath} is missing. Add it, or mend the path.`);
  if ((await entryAt(contextDir, "./"))?.type !== "folder") {
    throw taskError("file-missing", `The build context ${contextDir} is not a folder. Mend the path.`);
  }
  const ignored =
    (await readInside(dirname(dockerfilePath), `${basename(dockerfilePath)}.dockerignore`)) ??
    (await readInside(contextDir, ".dockerignore"));
  return { dockerfile: decodeText(dockerfile), rules: ignoreRules(ignored && decodeText(ignored)) };
}

/** The caller vouches for the two paths themselves. No link under the context is followed out of it. */
export async function readBuildContext(contextDir: string, dockerfilePath: string): Promise<BuildContext> {
  const { dockerfile, rules } = await readBuildFiles(contextDir, dockerfilePath);
  const gatherer = new Gatherer(contextDir, rules);
  for (const { pattern } of parseDockerfile(dockerfile).sources) await gatherer.add(pattern);
  const entries = [...gatherer.entries.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  return { dockerfile, entries, digest: await digestEntries(contextDir, dockerfile, entries) };
}

export interface UnmatchedSource extends DockerfileSource {
  wildcard: boolean;
  /** It is there, but the ignore file leaves it out. */
  ignored: boolean;
}

/** The sources for which the build would find nothing. */
export async function unmatchedSources(
  contextDir: string,
  dockerfilePath: string,
): Promise<UnmatchedSource[]> {
  const { dockerfile, rules } = await readBuildFiles(contextDir, dockerfilePath);
  const kept = new Gatherer(contextDir, rules);
  const all = new Gatherer(contextDir, ignoreRules(null));
  const unmatched: UnmatchedSource[] = [];
  for (const source of parseDockerfile(dockerfile).sources) {
    if (source.pattern === "." || (await kept.add(source.pattern))) continue;
    const ignored = await all.add(source.pattern);
    unmatched.push({ ...source, wildcard: hasWildcard(source.pattern), ignored });
  }
  return unmatched;
}
