import { closeSync, constants, fstatSync, openSync, readdirSync, readSync, type Dirent } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { codeOf, decodeText } from "@benchgate/task";

// A job has tens of thousands of small files, for which blocking calls are much quicker. Callers `pause` between trials.

export async function pause(signal?: AbortSignal): Promise<void> {
  await setImmediate();
  signal?.throwIfAborted();
}

/** The entries of a folder, or none if there is no folder. A link is neither a file nor a folder here. */
export function entriesOf(dir: string): Dirent[] {
  try {
    return readdirSync(dir, { withFileTypes: true });
  } catch (error) {
    if (codeOf(error) === "ENOENT") return [];
    throw error;
  }
}

/** A regular file's text. Of one over `limit` bytes, the start and the end. It follows no link and waits for no pipe. */
export function readCapped(path: string, limit: number): { text: string; whole: boolean } {
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(file);
    if (!stats.isFile()) throw new Error("it is not a regular file");
    const read = (position: number, length: number): Buffer => {
      const buffer = Buffer.allocUnsafe(length);
      return buffer.subarray(0, readSync(file, buffer, 0, length, position));
    };
    const { size } = stats;
    if (size <= limit) return { text: decodeText(read(0, size)), whole: true };
    const [start, end] = [read(0, limit / 4), read(size - limit * 0.75, limit * 0.75)];
    return {
      text: `${start.toString()}\n[… ${size - limit} bytes left out …]\n${end.toString()}`,
      whole: false,
    };
  } finally {
    closeSync(file);
  }
}
