import * as fs from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { promisify } from "node:util";
import { MAX_LINKS, SMALL_FILE_BYTES } from "@benchgate/task";
import { type Attributes, type Chunks, pathFromBytes, pathToBytes } from "../../shared/index.js";
import { unlessCode } from "../host/host.js";

const { O_RDONLY, O_WRONLY, O_CREAT, O_EXCL, O_NOFOLLOW, O_DIRECTORY } = fs.constants;
/** Names a file without opening it, so a FIFO or a device does nothing. Node has no constant for it. */
const O_PATH = 0o10000000;
/** Between these, the timers and output of other trials get their turn. */
const REMOVALS_AT_ONCE = 100;

/** A name in a folder. As a string, it is spelled as by `pathFromBytes`. */
type Name = string | Buffer;

function setAttributes(path: string, { mode, owner, mtime }: Attributes): void {
  if (owner) fs.chownSync(path, owner.uid, owner.gid);
  fs.chmodSync(path, mode);
  if (mtime !== undefined) fs.utimesSync(path, timeOf(mtime), timeOf(mtime));
}

/** Node takes a negative number for now, and cuts a fraction to microseconds. */
function timeOf(seconds: number): string {
  return String(Number.isInteger(seconds) ? seconds : seconds + 4e-7);
}

/**
 * An open folder. Each call names one entry of it and follows no link, so whatever a sandbox's processes
 * do meanwhile, none can reach a host path. Calls that do little work are synchronous.
 */
export class Folder {
  private readonly self: string;
  private lockedMode: number | null = null;

  /** Without root, `unlockFor` is our UID: modes bind us but not the sandbox's root, so we lift them for a moment. */
  private constructor(
    private readonly fd: number,
    private readonly unlockFor: number | null,
  ) {
    this.self = `/proc/self/fd/${fd}`;
    if (unlockFor !== null) this.lockedMode = this.unlock(fd, 0o700);
  }

  static open(hostPath: string, unlockFor: number | null = null): Folder {
    return new Folder(fs.openSync(hostPath, O_PATH | O_DIRECTORY), unlockFor);
  }

  /** Returns the mode to restore, if it had to be changed. */
  private unlock(fd: number, bits: number): number | null {
    const { mode, uid } = fs.fstatSync(fd);
    if (uid !== this.unlockFor || (mode & bits) === bits) return null;
    try {
      fs.chmodSync(`/proc/self/fd/${fd}`, mode | bits);
      return mode;
    } catch {
      return null;
    }
  }

  private at(name: Name): Buffer {
    return Buffer.concat([Buffer.from(`${this.self}/`), typeof name === "string" ? pathToBytes(name) : name]);
  }

  close(): void {
    try {
      if (this.lockedMode !== null && fs.fstatSync(this.fd).nlink > 0)
        fs.chmodSync(this.self, this.lockedMode);
    } finally {
      fs.closeSync(this.fd);
    }
  }

  /** Closes it once `work` is done. */
  async use<T>(work: (folder: Folder) => T | Promise<T>): Promise<T> {
    try {
      return await work(this);
    } finally {
      this.close();
    }
  }

  stat(name: Name): fs.Stats | undefined {
    return fs.lstatSync(this.at(name), { throwIfNoEntry: false });
  }

  list(): Buffer[] {
    return fs.readdirSync(this.self, "buffer").sort((a, b) => a.compare(b));
  }

  readLink(name: Name): string {
    return pathFromBytes(fs.readlinkSync(this.at(name), "buffer"));
  }

  folder(name: Name): Folder {
    return new Folder(fs.openSync(this.at(name), O_PATH | O_DIRECTORY | O_NOFOLLOW), this.unlockFor);
  }

  /** A descriptor to read from, or null if the entry is not a regular file. */
  openFile(name: Name): number | null {
    const entry = fs.openSync(this.at(name), O_PATH | O_NOFOLLOW);
    try {
      if (!fs.fstatSync(entry).isFile()) return null;
      const lockedMode = this.unlock(entry, 0o400);
      const fd = fs.openSync(`/proc/self/fd/${entry}`, O_RDONLY);
      if (lockedMode !== null) fs.fchmodSync(fd, lockedMode);
      return fd;
    } finally {
      fs.closeSync(entry);
    }
  }

  setAttributes(attributes: Attributes): void {
    setAttributes(this.self, attributes);
    this.lockedMode = null;
  }

  makeFolder(name: Name, attributes: Attributes): void {
    // A process of the sandbox may have just made it.
    unlessCode(["EEXIST"], () => fs.mkdirSync(this.at(name)));
    const folder = this.folder(name);
    try {
      folder.setAttributes(attributes);
    } finally {
      folder.close();
    }
  }

  /** The name must be free. */
  async writeFile(name: Name, content: Chunks, attributes: Attributes): Promise<void> {
    const fd = fs.openSync(this.at(name), O_WRONLY | O_CREAT | O_EXCL, 0o600);
    try {
      for await (const chunk of content) {
        if (chunk.length <= SMALL_FILE_BYTES) fs.writeFileSync(fd, chunk);
        else await promisify(fs.writeFile)(fd, chunk);
      }
      setAttributes(`/proc/self/fd/${fd}`, attributes);
    } finally {
      fs.closeSync(fd);
    }
  }

  makeLink(name: Name, target: string, { owner, mtime }: Attributes): void {
    fs.symlinkSync(pathToBytes(target), this.at(name));
    if (owner) fs.lchownSync(this.at(name), owner.uid, owner.gid);
    if (mtime !== undefined) fs.lutimesSync(this.at(name), timeOf(mtime), timeOf(mtime));
  }

  makeHardLink(name: Name, from: Folder, existing: Name): void {
    fs.linkSync(from.at(existing), this.at(name));
  }

  rename(name: Name, to: Name): void {
    fs.renameSync(this.at(name), this.at(to));
  }

  unlink(name: Name): void {
    fs.unlinkSync(this.at(name));
  }

  /** Removes an entry and all in it. It refuses to enter a mount, whose files may be the host's. */
  async remove(name: Name): Promise<void> {
    const stats = this.stat(name);
    if (!stats) return;
    if (!stats.isDirectory()) {
      if (stats.size <= SMALL_FILE_BYTES) this.unlink(name);
      else await fs.promises.unlink(this.at(name));
      return;
    }
    await this.folder(name).use(async (folder) => {
      if (fs.fstatSync(folder.fd).dev !== fs.fstatSync(this.fd).dev) {
        throw new Error(`${name.toString()} is a mount`);
      }
      for (const [index, child] of folder.list().entries()) {
        if ((index + 1) % REMOVALS_AT_ONCE === 0) await nextTurn();
        await folder.remove(child);
      }
    });
    // Freeing a folder's block can wait for the disk, which would hold up every other trial.
    await fs.promises.rmdir(this.at(name));
  }
}

/** An entry, which need not exist, and its open folder, which the caller closes. */
export interface Place {
  folder: Folder;
  name: string;
  /** With no link in it. */
  path: string;
}

export interface Lookup {
  /** Follows a link in the last component too. */
  follow?: boolean;
  /** Makes missing parents, with these attributes. */
  make?: Attributes;
  /** Removes a parent that is not a folder, or a link that never ends. */
  force?: boolean;
}

/** Resolves a path as a process whose root is `root` would. */
export function locate(root: Folder, path: string, { follow, make, force }: Lookup = {}): Place {
  const split = (text: string): string[] => text.split("/").filter(Boolean);
  const names = split(path);
  const trail: { folder: Folder; name: string }[] = [];
  const leave = (count: number): void => {
    while (count-- > 0) trail.pop()?.folder.close();
  };
  try {
    for (let links = 0; ;) {
      const name = names.shift() ?? ".";
      const folder = trail.at(-1)?.folder ?? root;
      const isLast = names.length === 0;
      if (name === ".." || (name === "." && !isLast)) {
        leave(name === ".." ? 1 : 0);
        continue;
      }
      const stats = folder.stat(name);
      if (stats?.isSymbolicLink() && (follow || !isLast) && ++links <= MAX_LINKS) {
        const target = folder.readLink(name);
        if (target.startsWith("/")) leave(trail.length);
        names.unshift(...split(target));
      } else if (isLast) {
        const resolved = `/${[...trail.map((step) => step.name), name].join("/")}`;
        return { folder: trail.pop()?.folder ?? root.folder("."), name, path: resolved };
      } else {
        const isInTheWay = force && stats && !stats.isDirectory();
        if (isInTheWay) folder.unlink(name);
        if (make && (!stats || isInTheWay)) folder.makeFolder(name, make);
        trail.push({ folder: folder.folder(name), name });
      }
    }
  } finally {
    leave(trail.length);
  }
}

/** Null where a parent is missing or is not a folder. */
export function find(root: Folder, path: string, lookup?: Lookup): Place | null {
  return unlessCode(["ENOENT", "ENOTDIR"], () => locate(root, path, lookup));
}

/** Reads from the place of a path, and follows links. Undefined where a parent is missing or is not a folder. */
export function readAt<T>(root: Folder, path: string, read: (place: Place) => T): T | undefined {
  const place = find(root, path, { follow: true });
  try {
    return place ? read(place) : undefined;
  } finally {
    place?.folder.close();
  }
}

export function statIn(root: Folder, path: string): fs.Stats | undefined {
  return readAt(root, path, ({ folder, name }) => folder.stat(name));
}
