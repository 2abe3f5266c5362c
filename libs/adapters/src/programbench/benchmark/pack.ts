import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { pack } from "tar-stream";

const UNIX = 3;

/**
 * A branch's folder as a blob, with the same bytes on any machine. A wheel keeps no run bits, so a file has
 * one if it starts with `#!`. pip leaves `__pycache__` in an installed copy.
 */
export async function packBranch(folder: string): Promise<Uint8Array> {
  const tar = pack();
  for (const name of (await readdir(folder, { recursive: true })).sort()) {
    if (name.split("/").includes("__pycache__") || !(await stat(join(folder, name))).isFile()) continue;
    const content = await readFile(join(folder, name));
    const mode = content.toString("latin1", 0, 2) === "#!" ? 0o755 : 0o644;
    tar.entry({ name, mode, mtime: new Date("2000-01-01T00:00:00Z") }, content);
  }
  tar.finalize();
  // Compressed bytes would depend on zlib's version, and one byte of the header names the system.
  return gzipSync(await buffer(tar), { level: 0 }).fill(UNIX, 9, 10);
}
