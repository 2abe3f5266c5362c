import { createReadStream, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Pack } from "tar-stream";

const SMALL_FILE_BYTES = 1024 * 1024;

/** A path in an archive, with the file to copy there, its text, or the target of a link. */
export type Entry = { path: string } & ({ source: string } | { text: string } | { link: string });

/** The regular files under `folder`, sorted, as entries under `prefix`. Links are not followed. */
export function filesUnder(folder: string, prefix: string, leftOut?: RegExp): Entry[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !leftOut?.test(name))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((child) => {
      const [source, path] = [join(folder, child.name), join(prefix, child.name)];
      if (child.isDirectory()) return filesUnder(source, path, leftOut);
      return child.isFile() ? [{ path, source }] : [];
    });
}

export async function* tarOf(entries: readonly Entry[]): AsyncGenerator<Buffer> {
  const tar = (await import("tar-stream")).pack();
  fill(tar, entries).catch((error: unknown) => tar.destroy(error as Error));
  yield* tar as AsyncIterable<Buffer>;
}

async function fill(tar: Pack, entries: readonly Entry[]): Promise<void> {
  for (const entry of entries) {
    const name = entry.path;
    if ("link" in entry) tar.entry({ name, type: "symlink", linkname: entry.link });
    else if ("text" in entry) tar.entry({ name }, entry.text);
    else {
      const { size, mode } = statSync(entry.source);
      const header = { name, size, mode: mode & 0o111 ? 0o755 : 0o644 };
      // A stream for each of thousands of small files would cost more than their bytes.
      if (size <= SMALL_FILE_BYTES) await addWhole(tar, header, readFileSync(entry.source));
      else {
        const content = createReadStream(entry.source, { end: size - 1 });
        await pipeline(content, tar.entry(header) as unknown as NodeJS.WritableStream);
      }
    }
  }
  tar.finalize();
}

function addWhole(tar: Pack, header: { name: string; mode: number }, content: Buffer): Promise<void> {
  return new Promise((resolve, reject) => {
    tar.entry({ ...header, size: content.length }, content, (error) => (error ? reject(error) : resolve()));
  });
}
