import { randomBytes } from "node:crypto";
import { createWriteStream, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { SMALL_FILE_BYTES, codeOf, quickFs, quickly } from "@benchgate/task";
import { isTextPath } from "./names.js";

/** It leaves room for the folders above it, wherever the tree is moved to. macOS takes 1,024 bytes in all. */
const MAX_PATH_BYTES = 700;
/** The host refuses the name, or takes it for an earlier one that differs only in case. */
const BAD_NAME = ["ENAMETOOLONG", "EILSEQ", "EINVAL", "EEXIST", "ENOTDIR", "EISDIR", "ENOTEMPTY"];

/** A download's target: regular files and folders only. Each method resolves to false if the host cannot hold the name. */
export class HostTree {
  constructor(
    private readonly root: string,
    private readonly signal?: AbortSignal,
  ) {}

  addFolder(path: string): Promise<boolean> {
    return this.at(path, (folder) => quickFs.makeFolders(folder));
  }

  /** Writes under another name first, so that a broken download leaves no short file. */
  addFile(
    path: string,
    stats: { size: number; mode: number },
    bytes: AsyncIterable<Uint8Array>,
  ): Promise<boolean> {
    return this.at(path, async (file) => {
      const draft = join(dirname(file), `.${randomBytes(6).toString("hex")}.tmp`);
      await quickFs.makeFolders(dirname(file));
      const mode = (stats.mode & 0o755) | 0o600;
      try {
        if (stats.size <= SMALL_FILE_BYTES) await writeSmall(draft, mode, bytes);
        else await writeLarge(draft, mode, bytes, this.signal);
        await quickFs.rename(draft, file);
      } catch (error) {
        await rm(draft, { force: true });
        this.signal?.throwIfAborted();
        throw error;
      }
    });
  }

  private async at(path: string, make: (hostPath: string) => Promise<unknown>): Promise<boolean> {
    if (!isTextPath(path) || Buffer.byteLength(path) > MAX_PATH_BYTES) return false;
    try {
      await make(join(this.root, path));
      return true;
    } catch (error) {
      if (BAD_NAME.includes(codeOf(error) ?? "")) return false;
      throw error;
    }
  }
}

async function writeSmall(path: string, mode: number, bytes: AsyncIterable<Uint8Array>): Promise<void> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of bytes) chunks.push(chunk);
  await quickly(() => writeFileSync(path, Buffer.concat(chunks), { flag: "wx", mode }));
}

async function writeLarge(
  path: string,
  mode: number,
  bytes: AsyncIterable<Uint8Array>,
  signal?: AbortSignal,
): Promise<void> {
  const output = createWriteStream(path, { flags: "wx", mode });
  const closed = new Promise<void>((resolve) => output.once("close", resolve));
  await pipeline(bytes, output, { signal }).finally(() => closed);
}
