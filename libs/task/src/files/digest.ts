import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { join } from "node:path";
import type { Entry } from "./entries.js";

/** The SHA-256, in hex, of text or bytes. */
export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** The id that git gives a file with this content. */
export function gitBlobId(content: Uint8Array, algorithm = "sha1"): string {
  return createHash(algorithm).update(`blob ${content.length}\0`).update(content).digest("hex");
}

/** The SHA-256, in hex, of plain data as JSON. */
export function digestOf(data: unknown): string {
  return sha256(JSON.stringify(data));
}

/** The hash of a file's content: its SHA-256 in hex, unless another form is asked for. */
export async function digestFile(
  path: string,
  { algorithm = "sha256", encoding = "hex" }: { algorithm?: string; encoding?: "hex" | "base64" } = {},
): Promise<string> {
  const hash = createHash(algorithm);
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) hash.update(chunk as Buffer);
  return hash.digest(encoding);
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
