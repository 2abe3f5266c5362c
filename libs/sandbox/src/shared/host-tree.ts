import { randomBytes } from "node:crypto";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { codeOf, quickFs } from "@benchgate/task";
import { writeChunks } from "./file-bytes.js";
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
        await writeChunks(draft, bytes, { size: stats.size, flag: "wx", mode, signal: this.signal });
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
