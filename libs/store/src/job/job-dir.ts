import { mkdir, readdir, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Locks } from "@benchgate/registry";
import { codeOf, messageOf, usageError } from "@benchgate/task";
import { MANIFEST_FILE } from "./manifest.js";

/** The gateway's record of a job's spending. */
export const LEDGER_FILE = "spending.jsonl";
const LOCK_FILE = ".lock";

export function namedJobDir(jobsDir: string, jobName: string): string {
  if (/^\.{0,2}$|[/\\]/.test(jobName)) {
    throw usageError(
      "bad-argument",
      `${JSON.stringify(jobName)} cannot name a job. Give a folder's name, with no slash.`,
    );
  }
  return join(resolve(jobsDir), jobName);
}

/** Makes a job's folder. One without a name gets a new folder. */
export async function makeJobDir(jobsDir: string, jobName: string | undefined): Promise<string> {
  const stem = namedJobDir(jobsDir, jobName ?? timestamp());
  try {
    await mkdir(jobsDir, { recursive: true });
    for (let copy = 1; ; copy++) {
      const dir = copy === 1 ? stem : `${stem}-${copy}`;
      if ((await makeIfNew(dir)) || jobName !== undefined) return dir;
    }
  } catch (error) {
    if (codeOf(error) === "ENOSPC") throw error;
    throw usageError(
      "bad-path",
      `Cannot make a job folder in ${jobsDir} (${messageOf(error)}). Choose another with -o.`,
    );
  }
}

/** Refuses a folder that is in use. A job that was killed before it stored anything does not count. */
export async function requireUnused(dir: string): Promise<void> {
  const names = await readdir(dir).catch(() => null);
  if (names?.every((name) => name === LOCK_FILE || name.startsWith(`${MANIFEST_FILE}.`))) return;
  throw usageError("job-exists", `The job folder ${dir} exists. Choose another --job-name, or remove it.`);
}

/** One process at a time works on a job. */
export async function holdingJob<T>(dir: string, locks: Locks, work: () => Promise<T>): Promise<T> {
  const path = join(dir, LOCK_FILE);
  const lock = await locks.tryAcquire(path, "a job");
  if (!lock) throw usageError("job-running", `The job ${dir} is running. Wait for it to end, or stop it.`);
  try {
    return await work();
  } finally {
    await rm(path, { force: true }).finally(() => lock.release());
  }
}

async function makeIfNew(dir: string): Promise<boolean> {
  try {
    await mkdir(dir);
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    throw error;
  }
}

/** Local time, in the shape that Harbor gives its jobs: `2026-01-31__09-05-00`. */
function timestamp(): string {
  const now = new Date();
  const local = new Date(now.getTime() - now.getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 19).replace("T", "__").replaceAll(":", "-");
}
