import { join } from "node:path";
import { Readable } from "node:stream";
import type { Upload } from "@benchgate/registry";
import { type ContextEntry, infrastructureError, isBenchgateError, messageOf } from "@benchgate/task";
import { fileChunks } from "./file-bytes.js";
import { TAR_END, encodeHeader, paddingAfter } from "./tar.js";
import { type UploadEntry, uploadEntries, contentItem } from "./upload-entries.js";

/** Small files are sent together. */
const CHUNK_BYTES = 1 << 16;

/** A tar to extract at `/`. */
export function packUploads(items: readonly Upload[]): Readable {
  return tarOf(uploadEntries(items));
}

/** A build context. An extra file takes the place of an entry with its path. */
export function packEntries(
  dir: string,
  entries: readonly ContextEntry[],
  extraFiles: Readonly<Record<string, string>> = {},
): Readable {
  const kept = entries
    .filter(({ path }) => !Object.hasOwn(extraFiles, path))
    .map((entry): UploadEntry => {
      const { path, type, mode, size, linkTarget = "" } = entry;
      if (type === "file") return { type, path, mode, size, open: () => fileChunks(join(dir, path), size) };
      return type === "link" ? { type, path, mode, linkTarget } : { type, path, mode };
    });
  const extra = Object.entries(extraFiles).map(([path, text]) => ({ path, ...contentItem(text) }));
  return tarOf([...kept, ...extra]);
}

type Entries = AsyncIterable<UploadEntry> | Iterable<UploadEntry>;

function tarOf(entries: Entries): Readable {
  return Readable.from(chunksOf(entries), { objectMode: false });
}

async function* chunksOf(entries: Entries): AsyncGenerator<Uint8Array> {
  const now = Math.floor(Date.now() / 1000);
  let held: Uint8Array[] = [];
  let bytes = 0;
  try {
    for await (const entry of entries) {
      for await (const chunk of blocksOf(entry, now)) {
        held.push(chunk);
        if ((bytes += chunk.length) < CHUNK_BYTES) continue;
        yield Buffer.concat(held);
        [held, bytes] = [[], 0];
      }
    }
  } catch (error) {
    if (isBenchgateError(error)) throw error;
    throw infrastructureError(
      "upload-failed",
      `Cannot read files for a sandbox: ${messageOf(error)}.`,
      error,
    );
  }
  yield Buffer.concat([...held, TAR_END]);
}

async function* blocksOf(entry: UploadEntry, now: number): AsyncGenerator<Uint8Array> {
  const { path, mode, mtime = now, owner = { uid: 0, gid: 0 } } = entry;
  const name = path.replace(/^\//, "");
  const header = { name, mode: mode & 0o7777, mtime, ...owner, size: 0, linkTarget: "" };
  if (entry.type === "folder") {
    // Engines merge a folder into a folder, but remove whatever a file lands on.
    if (entry.replace) yield encodeHeader({ ...header, type: "file", mode: 0o644 });
    yield encodeHeader({ ...header, type: "folder", name: `${name}/` });
  } else if (entry.type === "link") {
    yield encodeHeader({ ...header, type: "link", linkTarget: entry.linkTarget });
  } else if (entry.type === "hard-link") {
    yield encodeHeader({ ...header, type: "hard-link", linkTarget: entry.original.slice(1) });
  } else {
    yield encodeHeader({ ...header, type: "file", size: entry.size });
    yield* entry.open();
    yield paddingAfter(entry.size);
  }
}
