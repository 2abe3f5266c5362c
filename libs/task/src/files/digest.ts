import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { join } from "node:path";
import type { Entry } from "./entries.js";

/** The SHA-256, in hex, of plain data as JSON. */
export function digestOf(data: unknown): string {
  return createHash("sha256").update(JSON.stringify(data)).digest("hex");
}

/** The SHA-256, in hex, of a file's content. */
export async function digestFile(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) hash.update(chunk as Buffer);
  return hash.digest("hex");
}

/** The SHA-256, in hex, of a heading and of each entry's path, type, mode and content. */
export async function digestEntries(
  root: string,
  heading: string,
  entries: Iterable<Entry>,
): Promise<string> {
  const hash = createHash("sha256").update(JSON.stringify(heading));
  for (const { path, type, mode, size, linkTarget } of entries) {
    hash.update(JSON.stringify([path, type, mode, size, linkTarget]));
    if (size === 0) continue;
    for await (const chunk of createReadStream(join(root, path))) hash.update(chunk as Buffer);
  }
  return hash.digest("hex");
}
