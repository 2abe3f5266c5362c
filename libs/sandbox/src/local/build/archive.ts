import { spawn } from "node:child_process";
import { once } from "node:events";
import { posix } from "node:path";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { codeOf, taskError, isBenchgateError } from "@benchgate/task";
import { TAR_END, readTar, type Item } from "../../shared/index.js";

type Bytes = AsyncIterable<Buffer>;
/** Reads a file from its start. */
export type OpenFile = () => AsyncGenerator<Buffer, void>;

/** What the first bytes say, for formats that a program of the host has to read. */
const PROGRAMS = { "425a68": "bzip2", fd377a585a00: "xz", "28b52ffd": "zstd" };

async function* through(program: string, bytes: Bytes): AsyncGenerator<Buffer> {
  const child = spawn(program, ["-dc"], {
    env: { PATH: "/usr/bin:/bin" },
    stdio: ["pipe", "pipe", "ignore"],
  });
  await once(child, "spawn").catch((error: unknown) => {
    if (codeOf(error) !== "ENOENT") throw error;
    throw taskError("unsupported", `ADD of this archive needs ${program} on this machine`);
  });
  const exited = once(child, "exit");
  pipeline(bytes, child.stdin, () => undefined);
  try {
    yield* child.stdout as Bytes;
    if ((await exited)[0] !== 0) throw new Error(`${program} cannot read the archive`);
  } finally {
    child.kill();
  }
}

async function* decompressed(open: OpenFile): AsyncGenerator<Buffer> {
  const { value: head } = await open().next();
  const magic = head?.toString("hex", 0, 6) ?? "";
  const program = Object.entries(PROGRAMS).find(([start]) => magic.startsWith(start))?.[1];
  if (program) yield* through(program, open());
  else if (magic.startsWith("1f8b")) yield* pipeline(open(), createGunzip(), () => undefined) as Bytes;
  else yield* open();
}

async function* entriesOf(open: OpenFile): ReturnType<typeof readTar> {
  async function* padded(): AsyncGenerator<Buffer> {
    yield* decompressed(open);
    // Docker takes an archive that lacks its closing blocks.
    yield TAR_END;
  }
  const bytes = padded();
  try {
    yield* readTar(bytes);
  } finally {
    await bytes.return(undefined);
  }
}

/** Docker goes by content, not by name: a file is an archive if its first entry can be read. */
export async function isArchive(open: OpenFile): Promise<boolean> {
  try {
    for await (const _ of entriesOf(open)) return true;
  } catch (error) {
    if (isBenchgateError(error)) throw error;
  }
  return false;
}

/** What unpacking an archive in `folder` makes. Devices and FIFOs are left out. */
export async function* archiveItems(
  open: OpenFile,
  folder: string,
): AsyncGenerator<[path: string, item: Item]> {
  const below = (name: string): string => posix.join(folder, posix.resolve("/", name));
  for await (const [{ name, type, size, linkTarget, mode, mtime, uid, gid }, body] of entriesOf(open)) {
    if (type === "other" && size > 0)
      throw taskError("unsupported", `ADD cannot unpack the sparse file ${name}`);
    if (type === "other" || posix.resolve("/", name) === "/") continue;
    const content = { size, linkTarget, original: below(linkTarget), open: () => body };
    yield [below(name), { type, mode, mtime, owner: { uid, gid }, ...content }];
  }
}
