import { type Stats, closeSync } from "node:fs";
import { posix } from "node:path";
import { hasWildcard, sourceSegments } from "@benchgate/task";
import { type Attributes, type Item, contentItem, readChunks } from "../../shared/index.js";
import { ensureFolder, put } from "../files/put.js";
import { type Folder, type Place, find, readAt, statIn } from "../files/tree.js";
import { type OpenFile, archiveItems, isArchive } from "./archive.js";

/** What `COPY` reads from: the context, or another stage. */
interface Origin {
  root: Folder;
  /** Takes an absolute path. False for what `.dockerignore` leaves out. */
  has(path: string): boolean;
  keepsOwners: boolean;
}

export type UseOrigin = (origin: Origin) => Promise<void>;

interface CopyRequest {
  origin: Origin;
  /** Paths and wildcards. */
  sources: string[];
  /** Heredocs. */
  texts: { name: string; content: string }[];
  /** Absolute. With a `/` at its end, it is a folder. */
  destination: string;
  /** From `--chown` and `--chmod`. */
  owner: Attributes["owner"];
  mode: number | undefined;
  /** Unset where no owner can be given. */
  rootOwner: Attributes["owner"];
  unpack: boolean;
  signal: AbortSignal;
}

function namesIn(origin: Origin, path: string): string[] {
  const list = (place: Place): string[] =>
    place.folder
      .list()
      .map(String)
      .filter((name) => origin.has(posix.join(place.path, name)));
  return readAt(origin.root, `${path}/.`, list) ?? [];
}

/** Only `*`, `?` and `[…]` are special, and none of them spans folders. */
function matching(origin: Origin, source: string): string[] {
  let paths = ["/"];
  for (const segment of sourceSegments(source)) {
    paths = paths.flatMap((path) =>
      namesIn(origin, path)
        .filter((name) => (typeof segment === "string" ? name === segment : segment(name)))
        .map((name) => posix.join(path, name)),
    );
  }
  return paths;
}

function isFolder(root: Folder, destination: string): boolean {
  return destination.endsWith("/") || statIn(root, destination)?.isDirectory() === true;
}

class Copier {
  private readonly make: Attributes;

  constructor(
    private readonly root: Folder,
    private readonly request: CopyRequest,
  ) {
    this.make = { mode: 0o755, owner: request.owner ?? request.rootOwner };
  }

  private attributes({ mode, mtime, uid, gid }: Stats): Attributes {
    const owner = this.request.origin.keepsOwners ? { uid, gid } : undefined;
    return { mode: mode & 0o7777, mtime: mtime.getTime() / 1000, owner };
  }

  async put(path: string, item: Item, follow = false): Promise<void> {
    const { signal, mode = item.mode, owner = item.owner, rootOwner } = this.request;
    signal.throwIfAborted();
    const merges = item.type === "folder" && statIn(this.root, path)?.isDirectory();
    const lookup = { make: this.make, follow: follow || merges };
    await put(this.root, path, { ...item, mode, owner: rootOwner && (owner ?? rootOwner) }, lookup);
  }

  /** Where a single file of that name goes. */
  placeFor(name: string): string {
    const { destination } = this.request;
    return isFolder(this.root, destination) ? posix.join(destination, name) : destination;
  }

  private async withFile(
    folder: Folder,
    name: string | Buffer,
    stats: Stats,
    work: (item: Item & { open: OpenFile }) => Promise<void>,
  ): Promise<void> {
    const fd = folder.openFile(name);
    if (fd === null) return;
    try {
      const { size } = stats;
      await work({ type: "file", size, open: () => readChunks(fd, size), ...this.attributes(stats) });
    } finally {
      closeSync(fd);
    }
  }

  private async content(folder: Folder, from: string, to: string): Promise<void> {
    for (const name of folder.list()) {
      const [source, target] = [posix.join(from, String(name)), posix.join(to, String(name))];
      const stats = folder.stat(name);
      if (!stats || !this.request.origin.has(source)) continue;
      if (stats.isDirectory()) {
        await this.put(target, { type: "folder", ...this.attributes(stats) });
        await folder.folder(name).use((inner) => this.content(inner, source, target));
      } else if (stats.isSymbolicLink()) {
        const linkTarget = folder.readLink(name);
        await this.put(target, { type: "link", linkTarget, ...this.attributes(stats) });
      } else {
        await this.withFile(folder, name, stats, (item) => this.put(target, item));
      }
    }
  }

  /** A link that is itself the source is followed, within the origin. */
  async source(path: string): Promise<void> {
    const { origin, destination, unpack } = this.request;
    const place = find(origin.root, path, { follow: true });
    if (!place) throw new Error(`${path} is a link to nothing`);
    await place.folder.use(async (folder) => {
      const stats = folder.stat(place.name);
      if (!stats || !origin.has(posix.resolve(place.path))) throw new Error(`${path} is a link to nothing`);
      if (stats.isDirectory()) {
        ensureFolder(this.root, destination, this.make);
        return folder.folder(place.name).use((inner) => this.content(inner, place.path, destination));
      }
      await this.withFile(folder, place.name, stats, async (item) => {
        if (!unpack || !(await isArchive(item.open)))
          return this.put(this.placeFor(posix.basename(path)), item, true);
        ensureFolder(this.root, destination, this.make);
        for await (const [target, each] of archiveItems(item.open, destination)) await this.put(target, each);
      });
    });
  }
}

/** Does a `COPY` or an `ADD` into a sandbox's files. */
export async function copy(root: Folder, request: CopyRequest): Promise<void> {
  const paths = request.sources.flatMap((source) => {
    const found = matching(request.origin, source);
    if (found.length > 0 || hasWildcard(source)) return found;
    throw new Error(`${source} does not exist, or .dockerignore leaves it out`);
  });
  const { destination, texts } = request;
  const files = paths.filter((path) => !statIn(request.origin.root, path)?.isDirectory());
  if (files.length + texts.length > 1 && !isFolder(root, destination))
    throw new Error(`several files cannot all become ${destination}. End it with /`);
  const copier = new Copier(root, request);
  for (const path of paths) await copier.source(path);
  for (const { name, content } of texts) await copier.put(copier.placeFor(name), contentItem(content), true);
}
