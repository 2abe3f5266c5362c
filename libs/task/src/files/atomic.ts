import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { quickFs, runBlocking, SMALL_FILE_BYTES } from "./quick.js";

/** Writes a file so that readers see the old content or the new, never a part, even if we are killed while writing. */
export async function writeFileAtomic(
  path: string,
  content: string | Uint8Array | Iterable<string>,
): Promise<void> {
  const draft = `${path}.${randomBytes(6).toString("hex")}.tmp`;
  try {
    if (typeof content === "string" && content.length <= SMALL_FILE_BYTES)
      await runBlocking(() => writeFileSync(draft, content));
    else await writeFile(draft, content);
    await quickFs.rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}

/** Writes indented JSON. Readers see the old content or the new, never a part. */
export function writeJsonAtomic(path: string, value: unknown): Promise<void> {
  return writeFileAtomic(path, `${JSON.stringify(value, null, 2)}\n`);
}
