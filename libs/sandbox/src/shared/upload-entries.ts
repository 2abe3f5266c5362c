import type { Stats } from "node:fs";
import { readlink } from "node:fs/promises";
import { join, posix } from "node:path";
import type { CopiedEntry, ExactCopy, Upload } from "@benchgate/registry";
import { infrastructureError, taskError, quickFs } from "@benchgate/task";
import { copiedBytes } from "./exact-copy.js";
import { type Chunks, fileChunks } from "./file-bytes.js";

export interface Attributes {
  mode: number;
  /** Seconds since 1970. The default is now. */
  mtime?: number;
  /** The default is the sandbox's root. */
  owner?: { uid: number; gid: number };
}

/** One thing to make in a sandbox. */
export type Item = Attributes &
  (
    | { type: "file"; size: number; open: (signal?: AbortSignal) => Chunks }
    | { type: "link"; linkTarget: string }
    | { type: "hard-link"; original: string }
    | { type: "folder"; replace?: boolean }
  );

/** A folder comes before its content. */
export type UploadEntry = Item & { path: string };

export function contentItem(content: string | Uint8Array, mode = 0o644): Item {
  const bytes = Buffer.from(content);
  return { type: "file", mode, size: bytes.length, open: () => [bytes] };
}

type FolderUpload = Extract<Upload, { kind: "folder" }>;

/** What the items come to, in order, with absolute paths. The parents of a target have no entry. */
export async function* uploadEntries(items: readonly Upload[]): AsyncGenerator<UploadEntry> {
  for (const item of items) {
    const path = absolute(item.target);
    if (item.kind === "content") {
      yield { path, ...contentItem(item.content, item.mode) };
    } else if (item.kind === "file") {
      const entry = fileEntry(path, item.source, await quickFs.stat(item.source));
      yield { ...entry, mode: item.mode ?? entry.mode };
    } else if (item.exact) {
      yield* copiedEntries(item.exact, path, item.replace);
    } else {
      const mode = item.source === undefined ? 0o755 : sharedMode(await quickFs.stat(item.source));
      yield { type: "folder", path, mode: item.mode ?? mode, replace: item.replace };
      if (item.source !== undefined) yield* folderContent({ ...item, target: path }, item.source, "");
    }
  }
}

function* copiedEntries(
  { file, entries }: ExactCopy,
  target: string,
  replace = false,
): Generator<UploadEntry> {
  const placed = (entry: CopiedEntry, replaces = false): UploadEntry => {
    const { mode, uid, gid, mtime } = entry;
    const common = { path: posix.join(target, entry.path), mode, mtime, owner: { uid, gid } };
    if (entry.type === "folder") return { ...common, type: "folder", replace: replaces };
    if (entry.type === "link") return { ...common, type: "link", linkTarget: entry.linkTarget };
    if (entry.type === "hard-link")
      return { ...common, type: "hard-link", original: posix.join(target, entry.original) };
    return { ...common, type: "file", size: entry.size, open: () => copiedBytes(file, entry) };
  };
  for (const entry of entries) yield placed(entry, replace && entry.path === "");
  // Filling a folder has changed its time.
  for (const entry of entries.toReversed()) if (entry.type === "folder") yield placed(entry);
}

async function* folderContent(item: FolderUpload, root: string, folder: string): AsyncGenerator<UploadEntry> {
  for (const name of (await quickFs.readdir(join(root, folder))).sort()) {
    const relative = posix.join(folder, name);
    const source = join(root, relative);
    const stats = await quickFs.lstat(source);
    if (item.skip?.(relative, stats.isDirectory())) continue;

    const path = posix.join(item.target, relative);
    if (stats.isSymbolicLink()) {
      yield { type: "link", path, mode: 0o777, linkTarget: await readlink(source) };
    } else if (stats.isDirectory()) {
      yield { type: "folder", path, mode: sharedMode(stats) };
      yield* folderContent(item, root, relative);
    } else {
      const entry = fileEntry(path, source, stats);
      yield item.executable?.includes(relative) ? { ...entry, mode: entry.mode | 0o111 } : entry;
    }
  }
}

function fileEntry(path: string, source: string, stats: Stats): UploadEntry {
  if (!stats.isFile()) {
    const message = `${source} is not a regular file, so it cannot go into a sandbox. Remove or replace it.`;
    throw taskError("upload-not-regular", message);
  }
  const { size } = stats;
  const [mode, mtime] = [sharedMode(stats), Math.floor(stats.mtimeMs / 1000)];
  return { type: "file", path, mode, mtime, size, open: (signal) => fileChunks(source, size, signal) };
}

/** Root becomes the owner, so every user gets the reading and running that the host's owner had. */
function sharedMode(stats: Stats): number {
  return (stats.mode & 0o777) | (stats.mode & 0o100 ? 0o555 : 0o444);
}

function absolute(target: string): string {
  const path = posix.resolve("/", target);
  if (posix.isAbsolute(target) && path !== "/") return path;
  const message = `Cannot upload to "${target}". The target must be an absolute path below /.`;
  throw infrastructureError("upload-failed", message);
}
