import { type Readable, addAbortSignal } from "node:stream";
import type { DownloadRequest, DownloadResult } from "@benchgate/registry";
import { codeOf, isBenchgateError, messageOf } from "@benchgate/task";
import { type DownloadEntry, DownloadSink, downloadFailed } from "./download-sink.js";
import { type TarHeader, readTar } from "./tar.js";

/** What is left out has to be read too, and a sparse file can have any size at no cost. */
const MAX_READ_BYTES = 64 * 1024 ** 3;

/**
 * Reads a tar whose first entry is the source itself, as the engine's archive endpoint gives it. `again` gives
 * the tar a second time, for a file that came first under a name that is left out.
 */
export async function unpackDownload(
  tar: Readable,
  request: DownloadRequest,
  again?: () => Promise<Readable>,
): Promise<DownloadResult> {
  const sink = new DownloadSink(request);
  await feed(tar, request, sink, (entry) => sink.add(entry));
  if (again && sink.lacksOriginals)
    await feed(await again(), request, sink, (entry) => sink.addOriginal(entry));
  return sink.finish();
}

async function feed(
  tar: Readable,
  request: DownloadRequest,
  sink: DownloadSink,
  add: (entry: DownloadEntry) => Promise<void>,
): Promise<void> {
  let root: string | undefined;
  let bytes = 0;
  try {
    for await (const [header, body] of readTar(request.signal ? addAbortSignal(request.signal, tar) : tar)) {
      root ??= tidy(header.name);
      const entry = entryOf(header, root, body);
      bytes += header.size;
      if (bytes > MAX_READ_BYTES) {
        sink.stopAt(entry);
        return;
      }
      await add(entry);
      if (sink.isDone) return;
    }
  } catch (error) {
    request.signal?.throwIfAborted();
    if (isBenchgateError(error) || codeOf(error) === "ENOSPC") throw error;
    // Engines give up on a path that is longer than the kernel takes.
    if (sink.sawTooLongPath && codeOf(error) === undefined) return;
    throw downloadFailed(request, messageOf(error), error);
  } finally {
    tar.destroy();
  }
}

function entryOf(header: TarHeader, root: string, body: AsyncIterable<Uint8Array>): DownloadEntry {
  const { name, type, mode, uid, gid, mtime, size, linkTarget } = header;
  const path = below(root, name);
  if (path === null) throw new Error(`the archive holds ${JSON.stringify(name)}, which is outside it`);
  const common = { path, mode, uid, gid, mtime };
  if (type === "file") return { ...common, type, size, open: () => body };
  if (type === "link") return { ...common, type, linkTarget };
  if (type === "folder") return { ...common, type };
  const original = type === "hard-link" ? below(root, linkTarget) : null;
  return original === null ? { path, type: "other" } : { ...common, type: "hard-link", original };
}

function tidy(name: string): string {
  return name
    .split("/")
    .filter((part) => part !== "" && part !== ".")
    .join("/");
}

function below(root: string, name: string): string | null {
  const path = tidy(name);
  if (path === root) return "";
  if (root === "") return path;
  return path.startsWith(`${root}/`) ? path.slice(root.length + 1) : null;
}
