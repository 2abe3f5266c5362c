import { appendFileSync, closeSync, createReadStream, createWriteStream, openSync, readSync } from "node:fs";
import { posix } from "node:path";
import { pipeline } from "node:stream/promises";
import type { CopiedEntry, ExactCopy } from "@benchgate/registry";
import { SMALL_FILE_BYTES, quickly } from "@benchgate/task";

export type CopiedFile = Extract<CopiedEntry, { type: "file" }>;

/** Makes an `ExactCopy`. No name from the sandbox becomes a path on the host. */
export class ExactCopyWriter {
  readonly copy: ExactCopy;
  private readonly byPath = new Map<string, CopiedEntry>();
  private bytes = 0;

  constructor(file: string) {
    this.copy = { file, entries: [] };
  }

  get(path: string): CopiedEntry | undefined {
    return this.byPath.get(path);
  }

  /** An entry must be new and lie in a folder of the copy, or an upload could write through a link. */
  accepts(path: string): boolean {
    const parent = posix.dirname(path);
    return (
      !this.byPath.has(path) && (path === "" || this.get(parent === "." ? "" : parent)?.type === "folder")
    );
  }

  add(entry: CopiedEntry): void {
    this.copy.entries.push(entry);
    this.byPath.set(entry.path, entry);
  }

  /** `content` has exactly `size` bytes. */
  async addFile(entry: Omit<CopiedFile, "offset">, content: AsyncIterable<Uint8Array>): Promise<CopiedFile> {
    const { file } = this.copy;
    const flags = this.bytes === 0 ? "w" : "a";
    if (entry.size > SMALL_FILE_BYTES)
      await pipeline(content, createWriteStream(file, { flags, mode: 0o600 }));
    else {
      const chunks: Uint8Array[] = [];
      for await (const chunk of content) chunks.push(chunk);
      if (entry.size > 0)
        await quickly(() => appendFileSync(file, Buffer.concat(chunks), { flag: flags, mode: 0o600 }));
    }
    const added = { ...entry, offset: this.bytes };
    this.bytes += entry.size;
    this.add(added);
    return added;
  }
}

/** The content of one file of a copy. */
export async function* copiedBytes(
  file: string,
  { offset, size }: Pick<CopiedFile, "offset" | "size">,
): AsyncGenerator<Buffer> {
  if (size === 0) return;
  const chunks =
    size > SMALL_FILE_BYTES
      ? (createReadStream(file, { start: offset, end: offset + size - 1 }) as AsyncIterable<Buffer>)
      : [await quickly(() => readPart(file, offset, size))];
  let read = 0;
  for await (const chunk of chunks) {
    read += chunk.length;
    yield chunk;
  }
  if (read < size) throw new Error(`${file} has been cut short`);
}

function readPart(file: string, position: number, size: number): Buffer {
  const fd = openSync(file, "r");
  try {
    const buffer = Buffer.allocUnsafe(size);
    return buffer.subarray(0, readSync(fd, buffer, { position }));
  } finally {
    closeSync(fd);
  }
}
