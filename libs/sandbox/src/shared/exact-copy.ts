import { closeSync, openSync } from "node:fs";
import { posix } from "node:path";
import type { CopiedEntry, ExactCopy } from "@benchgate/registry";
import { runBlocking } from "@benchgate/task";
import { readChunks, writeChunks } from "./file-bytes.js";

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
    const { size } = entry;
    const flag = this.bytes === 0 ? "w" : "a";
    if (size > 0) await writeChunks(this.copy.file, content, { size, flag, mode: 0o600 });
    const added = { ...entry, offset: this.bytes };
    this.bytes += size;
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
  const fd = await runBlocking(() => openSync(file, "r"));
  let read = 0;
  try {
    for await (const chunk of readChunks(fd, size, offset)) {
      read += chunk.length;
      yield chunk;
    }
  } finally {
    closeSync(fd);
  }
  if (read < size) throw new Error(`${file} has been cut short`);
}
