import { closeSync, createReadStream, fstatSync, read, readFileSync, readSync } from "node:fs";
import { promisify } from "node:util";
import type { DownloadRequest, DownloadResult, Upload } from "@benchgate/registry";
import { codeOf, SMALL_FILE_BYTES } from "@benchgate/task";
import { DownloadSink, type UploadEntry, uploadEntries } from "../../shared/index.js";
import { type Item, put } from "./put.js";
import { type Attributes, find, type Folder, type Name } from "./tree.js";

const CHUNK_BYTES = 1 << 18;
const MAX_PATH = 4096;

function itemOf(entry: UploadEntry, signal?: AbortSignal): Item {
  if (entry.type === "content") return { type: "file", mode: entry.mode, open: () => entry.content };
  if (entry.type !== "file") return entry;
  const { source, size } = entry;
  return {
    ...entry,
    open: () => (size <= SMALL_FILE_BYTES ? readFileSync(source) : createReadStream(source, { signal })),
  };
}

export async function upload(
  root: Folder,
  items: readonly Upload[],
  owner: Attributes["owner"],
  signal?: AbortSignal,
): Promise<void> {
  for await (const entry of uploadEntries(items)) {
    signal?.throwIfAborted();
    await put(
      root,
      entry.path,
      { ...itemOf(entry, signal), owner },
      { make: { mode: 0o755, owner }, force: true },
    );
  }
}

/** At most `size` bytes, as the file may be growing. The descriptor stays open. */
export async function* bytesOf(fd: number, size: number): AsyncGenerator<Buffer> {
  for (let position = 0; position < size;) {
    const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - position));
    const bytesRead =
      size <= SMALL_FILE_BYTES
        ? readSync(fd, buffer, { position })
        : (await promisify(read)(fd, buffer, 0, buffer.length, position)).bytesRead;
    if (bytesRead === 0) return;
    position += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

/** A process of the sandbox may remove or swap an entry after we listed it. */
function ifStillThere<T>(open: () => T): T | null {
  try {
    return open();
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return null;
    throw error;
  }
}

async function collect(sink: DownloadSink, parent: Folder, name: Name, path: string): Promise<void> {
  const stats = parent.stat(name);
  if (!stats || sink.full || sink.skips(path, stats.isDirectory())) return;
  if (stats.isDirectory()) {
    await sink.add({ type: "folder", path });
    if (path.length > MAX_PATH) return;
    await ifStillThere(() => parent.folder(name))?.use(async (folder) => {
      for (const child of ifStillThere(() => folder.list()) ?? []) {
        await collect(sink, folder, child, path ? `${path}/${child.toString()}` : child.toString());
      }
    });
    return;
  }
  const fd = ifStillThere(() => parent.openFile(name));
  if (fd === null) return sink.add({ type: "other", path });
  try {
    const { size, mode } = fstatSync(fd);
    await sink.add({ type: "file", path, size, mode, open: () => bytesOf(fd, size) });
  } finally {
    closeSync(fd);
  }
}

export async function download(root: Folder, request: DownloadRequest): Promise<DownloadResult> {
  const sink = new DownloadSink(request);
  const place = find(root, request.source);
  await place?.folder.use((folder) => collect(sink, folder, place.name, ""));
  return sink.result;
}
