import { closeSync, createReadStream, createWriteStream, openSync, writeFileSync } from "node:fs";
import { copyFile, lstat, readdir, readlink, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { archiveFormat } from "@benchgate/downloads";
import type { VerifierContext } from "@benchgate/registry";
import { tailOf, taskError } from "@benchgate/task";
import type { Pack } from "tar-stream";

const MIB = 1024 ** 2;

/** A folder that the agent removed or locked is an empty submission. */
const PACK = `if cd "$1" 2>/dev/null; then set -- .; else set -- --files-from /dev/null; fi
exec tar --create --file - --ignore-failed-read --owner 0 --group 0 --numeric-owner "$@"`;

/** Writes a folder or a tar archive as a tar.gz. A folder's files belong to root and keep their modes and times. */
export async function packSubmission(source: string, target: string): Promise<void> {
  const isFolder = (await stat(source)).isDirectory();
  if (!isFolder && (await archiveFormat(source)) === "tar.gz") return copyFile(source, target);
  const tar = isFolder ? await tarOf(source) : createReadStream(source);
  await pipeline(tar, createGzip({ level: 1 }), createWriteStream(target));
}

/**
 * Writes the agent's working folder as a tar.gz. `tar` runs as the agent, so it reads nothing that the agent
 * could not. What it prints is only counted here, and is unpacked in another sandbox.
 */
export async function packAgentsWork(context: VerifierContext, target: string, maxMb: number): Promise<void> {
  const { sandbox, task, signal } = context;
  const draft = `${target}.tmp`;
  const file = openSync(draft, "w");
  const stop = new AbortController();
  let bytes = 0;
  const keep = (chunk: Buffer): void => {
    bytes += chunk.length;
    try {
      if (bytes > maxMb * MIB) {
        const message = `The agent left over ${maxMb} MB in ${sandbox.workdir}. To score that much, raise the verifier's maxSubmissionMb.`;
        throw taskError("submission-too-large", message);
      }
      writeFileSync(file, chunk);
    } catch (error) {
      stop.abort(error);
    }
  };
  try {
    const { exitCode, stderr } = await sandbox.exec({
      command: ["sh", "-c", PACK, "sh", sandbox.workdir],
      cwd: "/",
      user: task.agent.user,
      maxOutputBytes: 4096,
      signal: AbortSignal.any([signal, stop.signal]),
      onOutput: (chunk, stream) => stream === "stdout" && !stop.signal.aborted && keep(chunk),
    });
    stop.signal.throwIfAborted();
    // 1 says that a file changed meanwhile, as when the agent left a process running.
    if (exitCode !== 0 && exitCode !== 1) {
      const message = `Cannot pack ${sandbox.workdir}. The image needs GNU tar.\n${tailOf(stderr)}`;
      throw taskError("submission-unreadable", message);
    }
    await packSubmission(draft, target);
  } finally {
    stop.abort();
    closeSync(file);
    await rm(draft, { force: true });
  }
}

async function tarOf(folder: string): Promise<Readable> {
  const tar = (await import("tar-stream")).pack();
  add(tar, folder, ".").then(
    () => tar.finalize(),
    (error: unknown) => tar.destroy(error as Error),
  );
  return Readable.from(tar, { objectMode: false });
}

/** Pipes, sockets and devices are left out. */
async function add(tar: Pack, folder: string, name: string): Promise<void> {
  const path = join(folder, name);
  const stats = await (name === "." ? stat(path) : lstat(path));
  const header = { name, mode: stats.mode & 0o7777, mtime: stats.mtime };
  if (stats.isFile()) {
    const entry = tar.entry({ ...header, size: stats.size });
    await pipeline(createReadStream(path), entry as unknown as NodeJS.WritableStream);
  } else if (stats.isSymbolicLink()) {
    tar.entry({ ...header, type: "symlink", linkname: await readlink(path) }).on("error", () => undefined);
  } else if (stats.isDirectory()) {
    tar.entry({ ...header, name: `${name}/`, type: "directory" }).on("error", () => undefined);
    for (const child of (await readdir(path)).sort()) await add(tar, folder, `${name}/${child}`);
  }
}
