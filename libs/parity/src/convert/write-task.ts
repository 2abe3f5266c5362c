import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { chmod, copyFile, readdir, readFile, rm } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { TaskFiles } from "@benchgate/registry";
import { digestFile, ifExists, SCHEMA_VERSION, sha256, someOf, taskError, usageError } from "@benchgate/task";

/** Says where a task came from, and what was written, so that a user's edits are never lost. */
export const SOURCE_FILE = "source.json";

export interface TaskOrigin {
  adapter: string;
  version: string;
  instance: string;
}

/** SHA-256 by path. */
type Hashes = Record<string, string>;

/** Makes `dir` hold exactly these files, all at once. The caller holds the lock of the folder above. */
export async function writeTask(
  dir: string,
  files: TaskFiles,
  origin: TaskOrigin,
  force: boolean,
): Promise<"written" | "unchanged"> {
  const hashes = await hashFiles(files);
  const source = `${JSON.stringify({ schemaVersion: SCHEMA_VERSION, ...origin, files: hashes }, null, 2)}\n`;
  const present = await hashFolder(dir);
  if (present) {
    const recorded = await ifExists(readFile(join(dir, SOURCE_FILE), "utf8"));
    if (recorded === source && isDeepStrictEqual(present, hashes)) return "unchanged";
    const recordedHashes = hashesIn(recorded);
    const edited = Object.keys(present).filter((path) => recordedHashes[path] !== present[path]);
    if (!force && edited.length > 0) {
      throw usageError(
        "task-edited",
        `${dir} holds what convert did not write, in ${someOf(edited)}. Move it away, or replace it with --force.`,
      );
    }
  }

  // Hidden, so that what a killed conversion leaves is never taken for a task.
  const hidden = join(dirname(dir), `.${basename(dir)}`);
  const [draft, old] = [`${hidden}.draft`, `${hidden}.old`];
  for (const path of [draft, old].filter(existsSync)) await rm(path, { recursive: true });
  // Blocking calls: for small files, the trips to the thread pool cost more than the work.
  const all = Object.entries<TaskFiles[string]>({ ...files, [SOURCE_FILE]: source });
  for (const folder of new Set(all.map(([path]) => dirname(join(draft, path)))))
    mkdirSync(folder, { recursive: true });
  await Promise.all(all.map(([path, content]) => put(join(draft, path), content)));
  if (present) renameSync(dir, old);
  renameSync(draft, dir);
  if (present) await rm(old, { recursive: true });
  return "written";
}

async function put(path: string, content: TaskFiles[string]): Promise<void> {
  if (isCopy(content)) {
    await copyFile(content.copy, path);
    await chmod(path, 0o644);
  } else {
    writeFileSync(path, content, {
      mode: typeof content === "string" && content.startsWith("#!") ? 0o755 : 0o644,
    });
  }
}

function isCopy(content: TaskFiles[string]): content is { copy: string } {
  return typeof content === "object" && "copy" in content && typeof content.copy === "string";
}

async function hashFiles(files: TaskFiles): Promise<Hashes> {
  const hashes: Hashes = {};
  for (const [path, content] of Object.entries(files).sort(([a], [b]) => (a < b ? -1 : 1))) {
    if (path === SOURCE_FILE || path.split("/").some((part) => ["", ".", ".."].includes(part))) {
      throw taskError(
        "bad-instance",
        `The adapter may not write the file ${JSON.stringify(path)}. Paths are relative, and stay in the task.`,
      );
    }
    hashes[path] = isCopy(content) ? await digestFile(content.copy) : sha256(content);
  }
  return hashes;
}

/** Null if there is no such folder. */
async function hashFolder(dir: string): Promise<Hashes | null> {
  const entries = existsSync(dir) && (await ifExists(readdir(dir, { recursive: true, withFileTypes: true })));
  if (!entries) return null;
  const hashes: Hashes = {};
  for (const entry of entries.filter((found) => !found.isDirectory())) {
    const path = join(entry.parentPath, entry.name);
    if (path !== join(dir, SOURCE_FILE))
      hashes[relative(dir, path)] = entry.isFile() ? await digestFile(path) : "no file";
  }
  return hashes;
}

function hashesIn(recorded: string | null): Hashes {
  try {
    return (JSON.parse(recorded ?? "") as { files?: Hashes }).files ?? {};
  } catch {
    return {};
  }
}
