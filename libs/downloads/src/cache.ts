import { chmod, mkdir, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Services } from "@benchgate/registry";
import { sha256 } from "@benchgate/task";

const LOCK_TIMEOUT_SEC = 6 * 3600;

/** The cache of downloads, where `benchgate prune` finds them. */
export function downloadsFolder({ home }: Pick<Services, "home">): string {
  return join(home, "downloads");
}

export function shortHash(text: string): string {
  return sha256(text).slice(0, 16);
}

/** Null if there is nothing at the path. */
export async function sizeOf(path: string): Promise<number | null> {
  return (await stat(path).catch(() => null))?.size ?? null;
}

/** Whatever the umask, since any user of a sandbox may have to read it. */
export async function makeReadableFolder(path: string): Promise<void> {
  const first = await mkdir(path, { recursive: true });
  if (first === undefined) return;
  for (let made = path; made.length >= first.length; made = dirname(made)) await chmod(made, 0o755);
}

/**
 * Makes `path` unless it is there, once across processes. `fill` writes a draft, which becomes the path
 * when it is whole. It may find there what a dead process left.
 */
export async function fillOnce(
  { locks }: Services,
  path: string,
  signal: AbortSignal | undefined,
  fill: (draft: string) => Promise<void>,
): Promise<string> {
  if ((await sizeOf(path)) !== null) return path;
  await makeReadableFolder(dirname(path));
  const hidden = join(dirname(path), `.${basename(path)}`);
  const purpose = `download of ${basename(path)}`;
  const lock = await locks.acquire({ path: `${hidden}.lock`, purpose, timeoutSec: LOCK_TIMEOUT_SEC, signal });
  try {
    if ((await sizeOf(path)) === null) {
      await fill(`${hidden}.part`);
      await rename(`${hidden}.part`, path);
    }
    return path;
  } finally {
    await lock.release();
  }
}

export async function emptyFolder(path: string): Promise<void> {
  await rm(path, { recursive: true, force: true });
  await makeReadableFolder(path);
}
