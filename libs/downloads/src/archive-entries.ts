import { createReadStream } from "node:fs";
import { open } from "node:fs/promises";
import { PassThrough, type Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { createGunzip } from "node:zlib";
import type { Entry as ZipEntry, Options, ZipFile } from "yauzl";

export interface Entry extends AsyncIterable<unknown> {
  header: { name: string; type?: string | null; mode?: number; size?: number; linkname?: string | null };
}

const MOST_ENTRIES = 1_000_000;
const MOST_GIB = 32;
const MOST_PATH = 4096;

type Visit = (entry: Entry) => Promise<void>;

/** By its first bytes, whatever its name. Null if it is none of these. */
export async function archiveFormat(file: string): Promise<"tar" | "tar.gz" | "zip" | null> {
  const handle = await open(file);
  const { buffer } = await handle.read(Buffer.alloc(262), 0, 262, 0).finally(() => handle.close());
  if (buffer[0] === 0x1f && buffer[1] === 0x8b) return "tar.gz";
  if (buffer.toString("latin1", 257) === "ustar") return "tar";
  return buffer.toString("latin1", 0, 2) === "PK" ? "zip" : null;
}

/** Visits an archive's entries one at a time, in tar's terms. */
export async function visitArchive(file: string, visit: Visit): Promise<void> {
  const format = await archiveFormat(file);
  if (format === null) throw new Error("it is no tar, tar.gz or zip archive");
  let [entries, bytes] = [0, 0];
  const counted: Visit = async (entry) => {
    const { name, size = 0 } = entry.header;
    if (++entries > MOST_ENTRIES) throw tooMany();
    if ((bytes += size) > MOST_GIB * 1024 ** 3)
      throw new Error(`unpacked, it is over the limit of ${MOST_GIB} GiB`);
    if (name.length > MOST_PATH) throw tooLong();
    await visit(entry);
  };
  await (format === "zip" ? visitZip(file, counted) : visitTar(file, format === "tar.gz", counted));
}

const tooMany = (): Error => new Error("it is over the limit of 1,000,000 entries");
const tooLong = (): Error => new Error(`a path in it is over the limit of ${MOST_PATH} characters`);

async function visitTar(file: string, zipped: boolean, visit: Visit): Promise<void> {
  const entries = (await import("tar-stream")).extract();
  const unzip = zipped ? createGunzip() : new PassThrough();
  const reading = pipeline(createReadStream(file), unzip, entries as unknown as NodeJS.WritableStream);
  // An entry that is cut off before its visit reads it never ends, so a failed read has to end the visit.
  let stopVisit: (error: unknown) => void = () => undefined;
  reading.catch((error: unknown) => stopVisit(error));
  for await (const entry of entries) {
    await new Promise((resolve, reject) => {
      stopVisit = reject;
      if (entries.destroyed) reading.catch(reject);
      visit(entry).then(resolve, reject);
    });
    entry.resume();
  }
  await reading;
}

const FILE_TYPE = 0o170000;
const LINK = 0o120000;

async function visitZip(file: string, visit: Visit): Promise<void> {
  const { default: yauzl } = await import("yauzl");
  const zip = await promisify<string, Options, ZipFile>(yauzl.open)(file, { autoClose: false });
  try {
    if (zip.entryCount > MOST_ENTRIES) throw tooMany();
    const entries: ZipEntry[] = [];
    await new Promise((resolve, reject) => {
      zip
        .on("entry", (entry: ZipEntry) => entries.push(entry))
        .on("end", resolve)
        .on("error", reject);
    });
    for (const entry of entries) {
      const content = await promisify<ZipEntry, Readable>(zip.openReadStream.bind(zip))(entry);
      // A visit that reads the entry hears of its errors. One that does not must not end the process.
      content.on("error", () => undefined);
      const mode = entry.externalFileAttributes >>> 16;
      const isLink = (mode & FILE_TYPE) === LINK;
      const size = entry.uncompressedSize;
      if (isLink && size > MOST_PATH) throw tooLong();
      const type = entry.fileName.endsWith("/") ? "directory" : isLink ? "symlink" : "file";
      const header = {
        name: entry.fileName,
        type,
        mode,
        size,
        linkname: isLink ? await text(content) : null,
      };
      await visit(Object.assign(content, { header }));
      content.destroy();
    }
  } finally {
    zip.close();
  }
}
