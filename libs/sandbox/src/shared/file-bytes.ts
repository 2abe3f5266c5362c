// Reads and writes a small file at once, since a round trip to the thread pool takes several times as long.
import { closeSync, createWriteStream, fstatSync, openSync, read, readSync, writeFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { SMALL_FILE_BYTES, runBlocking } from "@benchgate/task";

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

export const CHUNK_BYTES = 1 << 18;

/** At most `size` bytes from `offset` on. The descriptor stays open. */
export async function* readChunks(fd: number, size: number, offset = 0): AsyncGenerator<Buffer, void> {
  for (let position = offset; position < offset + size;) {
    const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, offset + size - position));
    const bytesRead =
      size <= SMALL_FILE_BYTES
        ? readSync(fd, buffer, { position })
        : (await promisify(read)(fd, buffer, 0, buffer.length, position)).bytesRead;
    if (bytesRead === 0) return;
    position += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

/** A host file that is known to have `size` bytes. It throws if that has changed. */
export async function* fileChunks(path: string, size: number, signal?: AbortSignal): AsyncGenerator<Buffer> {
  const fd = await runBlocking(() => openSync(path, "r"));
  try {
    let read = 0;
    for await (const chunk of readChunks(fd, size)) {
      signal?.throwIfAborted();
      read += chunk.length;
      yield chunk;
    }
    if (read !== size || fstatSync(fd).size !== size)
      throw new Error(`${path} changed while it was being read`);
  } finally {
    closeSync(fd);
  }
}

/** `chunks` come to `size` bytes. The file is closed by the time that it settles. */
export async function writeChunks(
  path: string,
  chunks: Chunks,
  { size, flag, mode, signal }: { size: number; flag: string; mode: number; signal?: AbortSignal },
): Promise<void> {
  if (size > SMALL_FILE_BYTES) {
    const output = createWriteStream(path, { flags: flag, mode });
    const closed = new Promise<void>((resolve) => output.once("close", resolve));
    return pipeline(chunks, output, { signal }).finally(() => closed);
  }
  const parts: Uint8Array[] = [];
  for await (const chunk of chunks) parts.push(chunk);
  await runBlocking(() => writeFileSync(path, Buffer.concat(parts), { flag, mode }));
}
