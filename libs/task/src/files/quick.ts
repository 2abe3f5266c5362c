// Small file operations, as `node:fs/promises` has them, but done at once. A round trip to the thread pool takes
// several times as long as each of them, and a trial makes about a hundred.
import fs, { type Dirent, type Stats } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";

/** After this much blocking, other work gets its turn. */
const SLICE_MS = 5;

/** Larger files go through the thread pool. */
export const SMALL_FILE_BYTES = 65_536;

let blockedMs = 0;

/** Runs a short blocking operation, and lets other work run first after every 5 ms of those. */
export async function runBlocking<T>(operation: () => T): Promise<T> {
  if (blockedMs > SLICE_MS) {
    blockedMs = 0;
    await nextTurn();
  }
  const start = performance.now();
  try {
    return operation();
  } finally {
    blockedMs += performance.now() - start;
  }
}

/** Small file operations that block in place of using the thread pool, which takes several times as long. */
export const quickFs = {
  lstat: (path: string): Promise<Stats> => runBlocking(() => fs.lstatSync(path)),
  stat: (path: string): Promise<Stats> => runBlocking(() => fs.statSync(path)),
  realpath: (path: string): Promise<string> => runBlocking(() => fs.realpathSync.native(path)),
  readdir: (path: string): Promise<string[]> => runBlocking(() => fs.readdirSync(path)),
  entriesUnder: (path: string): Promise<Dirent[]> =>
    runBlocking(() => fs.readdirSync(path, { recursive: true, withFileTypes: true })),
  makeFolders: (path: string): Promise<unknown> => runBlocking(() => fs.mkdirSync(path, { recursive: true })),
  rename: (from: string, to: string): Promise<void> => runBlocking(() => fs.renameSync(from, to)),
  /** At most `length` bytes from a file's start, or from its end. */
  readPart: (path: string, length: number, from: "start" | "end"): Promise<Buffer> =>
    runBlocking(() => {
      const fd = fs.openSync(path, "r");
      try {
        const { size } = fs.fstatSync(fd);
        const buffer = Buffer.alloc(Math.min(size, length));
        return buffer.subarray(
          0,
          fs.readSync(fd, buffer, { position: from === "end" ? size - buffer.length : 0 }),
        );
      } finally {
        fs.closeSync(fd);
      }
    }),
};
