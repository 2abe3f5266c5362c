import { posix } from "node:path";
import { decodeText, getOrAdd, MAX_LINKS } from "@benchgate/task";
import type { Objects } from "../mirror/objects.js";

export interface Entry {
  path: string;
  oid: string;
  type: "file" | "executable" | "link" | "submodule";
  /** Why no checkout could hold it. Only a tree that was made by hand has such entries. */
  flaw?: string;
}

export interface Resolved {
  /** Null if the way leads out of the root, or in a circle. Nothing need be at this path. */
  path: string | null;
  links: Entry[];
}

const TYPES: Record<string, Entry["type"]> = {
  "100755": "executable",
  "120000": "link",
  "160000": "submodule",
};
const MAX_TEXT_BYTES = 16 * 1024 * 1024;
export const MAX_LINK_BYTES = 1023;
export const LIST_TREE = ["ls-tree", "-r", "-z", "--full-tree"];
export const IS_SUBMODULE = "is a submodule, which a gate does not fetch. Commit its files.";

/** The files of one commit. The root's path is ".". */
export class Tree {
  private readonly byPath = new Map<string, Entry>();
  private readonly byFolder = new Map<string, Entry[]>();
  private linkTargets: Promise<Map<string, Buffer>> | undefined;

  private constructor(
    readonly objects: Objects,
    readonly sha: string,
  ) {}

  static async read(objects: Objects, sha: string): Promise<Tree> {
    const tree = new Tree(objects, sha);
    for (const entry of entriesIn(await objects.git.text([...LIST_TREE, sha]))) tree.add(entry);
    for (const entry of tree.byPath.values()) {
      if (tree.isFolder(entry.path)) entry.flaw ??= "a folder has the same name";
    }
    return tree;
  }

  private add(entry: Entry): void {
    const namesake = this.byPath.get(entry.path);
    if (namesake) {
      namesake.flaw ??= "two files have this name";
      return;
    }
    this.byPath.set(entry.path, entry);
    for (const folder of [".", ...foldersAbove(entry.path)])
      getOrAdd(this.byFolder, folder, () => []).push(entry);
  }

  get(path: string): Entry | undefined {
    return this.byPath.get(path);
  }

  isFolder(path: string): boolean {
    return this.byFolder.has(path);
  }

  has(path: string): boolean {
    return this.byPath.has(path) || this.byFolder.has(path);
  }

  /** The file at `path`, or the files in it at any depth. */
  under(path: string): readonly Entry[] {
    const [own, inside = []] = [this.byPath.get(path), this.byFolder.get(path)];
    return own ? [own, ...inside] : inside;
  }

  linksUnder(path: string): Entry[] {
    return this.under(path).filter(({ type }) => type === "link");
  }

  /** The paths at which the two trees differ. */
  diff(other: Tree): string[] {
    return [...new Set([...this.byPath.keys(), ...other.byPath.keys()])].filter((path) => {
      const [ours, theirs] = [this.get(path), other.get(path)];
      return ours?.oid !== theirs?.oid || ours?.type !== theirs?.type || ours?.flaw !== theirs?.flaw;
    });
  }

  /** Follows the links in `path`. With `jail`, it starts in that folder, where `/` and `..` stop as in a build. */
  async resolve(path: string, jail?: string): Promise<Resolved> {
    const links: Entry[] = [];
    const root = jail ?? ".";
    const names = path.split("/");
    let current = root;
    for (let name = names.shift(); name !== undefined; name = names.shift()) {
      if (name === ".." && current === root) {
        if (jail === undefined) return { path: null, links };
        continue;
      }
      const next = posix.join(current, name);
      const entry = this.get(next);
      if (entry?.type !== "link") {
        current = next;
        continue;
      }
      links.push(entry);
      const target = await this.targetOf(entry);
      const absolute = target?.startsWith("/");
      if (!target || links.length > MAX_LINKS || (absolute && jail === undefined))
        return { path: null, links };
      if (absolute) current = root;
      names.unshift(...target.split("/"));
    }
    return { path: current, links };
  }

  /** The regular file that `path` leads to. */
  async fileAt(path: string): Promise<Entry | undefined> {
    const resolved = (await this.resolve(path)).path;
    const entry = resolved === null ? undefined : this.get(resolved);
    return entry?.type === "submodule" ? undefined : entry;
  }

  /** The content of the regular file that `path` leads to, or null. */
  async readFile(path: string): Promise<Buffer | null> {
    const file = await this.fileAt(path);
    if (!file) return null;
    await this.objects.require([file]);
    return (await this.objects.read([file], Infinity)).get(file.oid) ?? null;
  }

  /** Small files by path, fetched in one batch. A path with no file is left out; one that cannot be read is null. */
  async readTexts(paths: readonly string[]): Promise<Map<string, string | null>> {
    const files = new Map<string, Entry>();
    for (const path of paths) {
      const file = await this.fileAt(path);
      if (file) files.set(path, file);
    }
    const contents = await this.objects.read([...files.values()], MAX_TEXT_BYTES);
    const textOf = (content?: Buffer): string | null => (content ? decodeText(content) : null);
    return new Map([...files].map(([path, { oid }]) => [path, textOf(contents.get(oid))]));
  }

  /** The first link that is followed brings the targets of all, which are tiny, in one batch. */
  private async targetOf(link: Entry): Promise<string | undefined> {
    this.linkTargets ??= this.objects.read(this.linksUnder("."), MAX_LINK_BYTES);
    const target = (await this.linkTargets).get(link.oid);
    if (!target) await this.objects.require([link]);
    return target?.toString();
  }
}

/** Reads the output of `LIST_TREE`. */
export function* entriesIn(listing: string): Generator<Entry> {
  for (const [, mode = "", oid = "", path = ""] of listing.matchAll(/(\d+) \w+ (\w+)\t([^\0]+)\0/g))
    yield { path, oid, type: TYPES[mode] ?? "file", flaw: flawOfName(path) };
}

/** Outermost first, without the root. */
export function foldersAbove(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** One spelling for `tasks`, `./tasks` and `tasks/`. */
export function tidy(path: string): string {
  return posix.normalize(path).replace(/(?<=.)\/$/, "");
}

/** `path` as seen from `folder`, or null if it is not in there. */
export function relativeTo(folder: string, path: string): string | null {
  if (folder === ".") return path;
  return path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : null;
}

/** Whether a path can only mean what it says: no name in it is empty, `.`, `..` or `.git`. */
export function isPlainPath(path: string): boolean {
  // HFS+ ignores these invisible characters in names.
  const visible = path.replace(/[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g, "");
  return !/(^|\/)(|\.|\.\.|\.git)(\/|$)/i.test(visible);
}

function flawOfName(path: string): string | undefined {
  if (path.includes("\ufffd")) return "its name is not valid UTF-8";
  return isPlainPath(path) ? undefined : 'its path holds ".", ".." or ".git"';
}
