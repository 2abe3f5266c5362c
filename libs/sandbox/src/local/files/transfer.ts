import { closeSync, fstatSync } from "node:fs";
import type { DownloadRequest, DownloadResult, Upload } from "@benchgate/registry";
import {
  type Attributes,
  CHUNK_BYTES,
  DownloadSink,
  isSkipped,
  isTooLong,
  pathFromBytes,
  readChunks,
  uploadEntries,
} from "../../shared/index.js";
import { unlessCode } from "../host/host.js";
import { put } from "./put.js";
import { type Folder, find } from "./tree.js";

export async function upload(
  root: Folder,
  items: readonly Upload[],
  owner: Attributes["owner"],
  signal?: AbortSignal,
): Promise<void> {
  for await (const entry of uploadEntries(items)) {
    signal?.throwIfAborted();
    const item = { ...entry, owner: owner && (entry.owner ?? owner) };
    await put(root, entry.path, item, { make: { mode: 0o755, owner }, force: true }, signal);
  }
}

/** Zeros stand for what a file loses while it is read, as in tar. */
async function* exactly(size: number, chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let left = size;
  for await (const chunk of chunks) {
    left -= chunk.length;
    yield chunk;
  }
  for (; left > 0; left -= CHUNK_BYTES) yield Buffer.alloc(Math.min(left, CHUNK_BYTES));
}

/** A process of the sandbox may remove or swap an entry after we listed it. */
const ifStillThere = <T>(open: () => T): T | null => unlessCode(["ENOENT", "ENOTDIR", "EINVAL"], open);

export async function download(root: Folder, request: DownloadRequest): Promise<DownloadResult> {
  const sink = new DownloadSink(request);
  /** The first name of each file that has several. */
  const originals = new Map<string, string>();

  /** Gives the sink every entry at and under one path. */
  async function collect(parent: Folder, name: string, path: string): Promise<void> {
    const stats = parent.stat(name);
    if (!stats || sink.isDone || isSkipped(request, path, stats.isDirectory())) return;
    const { mode, uid, gid, mtimeMs } = stats;
    const common = { path, mode: mode & 0o7777, uid, gid, mtime: mtimeMs / 1000 };
    if (stats.isDirectory()) {
      await sink.add({ ...common, type: "folder" });
      if (isTooLong(path)) return;
      await ifStillThere(() => parent.folder(name))?.use(async (folder) => {
        for (const child of (ifStillThere(() => folder.list()) ?? []).map(pathFromBytes)) {
          await collect(folder, child, path ? `${path}/${child}` : child);
        }
      });
      return;
    }
    const linkTarget = stats.isSymbolicLink() ? ifStillThere(() => parent.readLink(name)) : null;
    if (linkTarget !== null) return sink.add({ ...common, type: "link", linkTarget });
    const fd = ifStillThere(() => parent.openFile(name));
    if (fd === null) return sink.add({ type: "other", path });
    try {
      const { size } = fstatSync(fd);
      const original = originalOf(fd, path);
      if (original !== path) await sink.add({ ...common, type: "hard-link", original });
      else await sink.add({ ...common, type: "file", size, open: () => exactly(size, readChunks(fd, size)) });
    } finally {
      closeSync(fd);
    }
  }

  function originalOf(fd: number, path: string): string {
    const { dev, ino, nlink } = fstatSync(fd, { bigint: true });
    if (nlink < 2 || request.exactCopy === undefined) return path;
    const key = `${dev}:${ino}`;
    if (!originals.has(key)) originals.set(key, path);
    return originals.get(key) ?? path;
  }

  const place = find(root, request.source);
  await place?.folder.use((folder) => collect(folder, place.name, ""));
  return sink.finish();
}
