import { statfsSync } from "node:fs";
import { infrastructureError, type BenchgateError } from "@benchgate/task";

/** With less than this left, a write has probably failed. */
export const FULL_DISK_MB = 4;

/** An error that names the first of these folders with less than `leastMb` free, or null. */
export function diskShortage(folders: readonly string[], leastMb: number): BenchgateError | null {
  for (const folder of folders) {
    const freeMb = freeMbOf(folder);
    if (freeMb >= leastMb) continue;
    return infrastructureError(
      "disk-full",
      `The disk of ${folder} has ${Math.floor(freeMb)} MB free, and trials need ${leastMb} MB. Free some space, as with benchgate prune.`,
    );
  }
  return null;
}

/** Infinite where that cannot be told. */
export function freeMbOf(folder: string): number {
  try {
    const { bavail, bsize, blocks } = statfsSync(folder);
    // Some network and virtual file systems report no size.
    return blocks === 0 ? Infinity : (bavail * bsize) / 2 ** 20;
  } catch {
    return Infinity;
  }
}
