import { open } from "node:fs/promises";
import { join } from "node:path";
import { digestEntries } from "../files/digest.js";
import { walk, type Entry } from "../files/entries.js";
import { MAX_TEXT_BYTES, resolveInside, unlessRefused } from "../files/inside.js";
import { decodeText } from "../files/text.js";
import type { TaskReading } from "../model/task.js";
import type { KeyPath } from "../values/keys.js";

/** Whatever is wrong with the task is a finding. It rejects only if the machine fails. */
export async function readTask(dir: string): Promise<TaskReading> {
  const { readFolder } = await import("./read.js");
  return readFolder(dir);
}

/** Tells the line on which a task's `task.toml` sets a key or opens a table, as in `["steps", 0, "agent"]`. */
export async function readKeyLines(dir: string): Promise<(path: KeyPath) => number | undefined> {
  const { Places } = await import("./key-places.js");
  const text = decodeText((await readTaskFile(dir, "task.toml")) ?? Buffer.alloc(0));
  const places = new Places(text.replace(/\r\n?/g, "\n"));
  return (path) => (places.has(path) ? places.lineOf(path) : undefined);
}

async function entriesOf(dir: string, leftOut: readonly string[] = []): Promise<Entry[]> {
  const entries: Entry[] = [];
  const counts = (path: string): boolean => path !== ".git" && !leftOut.includes(path);
  for await (const entry of walk(dir, ".", counts)) {
    if (entry.type !== "special" && counts(entry.path)) entries.push(entry);
  }
  return entries;
}

/** A SHA-256, in hex, of all paths, content and run bits. The folder's own name and place do not count. */
export async function digestTask(dir: string, leftOut: readonly string[] = []): Promise<string> {
  const entries = (await entriesOf(dir, leftOut)).map((entry) => ({ ...entry, mode: entry.mode & 0o100 }));
  return digestEntries(dir, "task", entries);
}

/** The paths of a task's regular files, for checks. Links are not followed. */
export async function listTaskFiles(dir: string): Promise<string[]> {
  const entries = (await unlessRefused(entriesOf(dir))) ?? [];
  return entries.filter(({ type }) => type === "file").map(({ path }) => path);
}

/** The start of a task's file, for checks. Null unless it is a readable, regular file inside the task. */
export async function readTaskFile(
  dir: string,
  path: string,
  maxBytes = MAX_TEXT_BYTES,
): Promise<Buffer | null> {
  const entry = await unlessRefused(resolveInside(dir, path));
  if (entry?.type !== "file") return null;
  const file = await unlessRefused(open(join(dir, entry.path)));
  if (!file) return null;
  try {
    const size = Math.min(entry.size, maxBytes);
    const { buffer, bytesRead } = await file.read(Buffer.alloc(size), 0, size, 0);
    return buffer.subarray(0, bytesRead);
  } finally {
    await file.close();
  }
}
