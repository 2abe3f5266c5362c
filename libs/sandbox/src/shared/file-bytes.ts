// Reads and writes a small file at once, since a round trip to the thread pool takes several times as long.
import { createWriteStream, read, readSync, writeFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { SMALL_FILE_BYTES, quickly } from "@benchgate/task";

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

/** `chunks` come to `size` bytes. The file is closed by the time that it settles. */
export async function writeChunks(
  path: string,
  chunks: AsyncIterable<Uint8Array>,
  { size, flag, mode, signal }: { size: number; flag: string; mode: number; signal?: AbortSignal },
): Promise<void> {
  if (size > SMALL_FILE_BYTES) {
    const output = createWriteStream(path, { flags: flag, mode });
    const closed = new Promise<void>((resolve) => output.once("close", resolve));
    return pipeline(chunks, output, { signal }).finally(() => closed);
  }
  const parts: Uint8Array[] = [];
  for await (const chunk of chunks) parts.push(chunk);
  await quickly(() => writeFileSync(path, Buffer.concat(parts), { flag, mode }));
}
