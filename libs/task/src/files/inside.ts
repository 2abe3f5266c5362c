import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, isBenchgateError, taskError } from "../errors.js";
import { entryAt, type Entry, type SpecialEntry } from "./entries.js";

/** Linux's own limit on the links in one path. */
export const MAX_LINKS = 40;
export const MAX_TEXT_BYTES = 1024 * 1024;

/**
 * What a path leads to once its links are followed, or null if nothing is there. It goes step by step, so
 * nothing outside the root is ever looked at: a path that leads there is an error.
 */
export async function resolveInside(root: string, path: string): Promise<Entry | SpecialEntry | null> {
  const pending = path.split("/");
  const reached: string[] = [];
  let links = 0;
  for (let name = pending.shift(); name !== undefined; name = pending.shift()) {
    if (name === "" || name === ".") continue;
    if (name === "..") {
      if (reached.pop() === undefined) throw leadsOutside(path);
      continue;
    }
    const entry = await entryAt(root, [...reached, name].join("/"));
    if (entry?.type !== "link") {
      reached.push(name);
      continue;
    }
    const target = entry.linkTarget ?? "";
    if (target.startsWith("/")) throw leadsOutside(path);
    if (++links > MAX_LINKS) throw taskError("link-loop", `${path} is a loop of links. Point it at a file.`);
    pending.unshift(...target.split("/"));
  }
  return entryAt(root, reached.join("/") || ".");
}

function leadsOutside(path: string): Error {
  const message = `${path} leads out of its folder through a link, so it is not read. Put a copy of the file in its place.`;
  return taskError("link-outside", message);
}

/** The bytes of a regular file of at most 1 MiB under the root, or null if nothing is there. */
export async function readInside(root: string, path: string): Promise<Buffer | null> {
  const entry = await resolveInside(root, path);
  if (!entry) return null;
  if (entry.type !== "file")
    throw taskError("file-not-regular", `${path} is not a regular file. Make it one.`);
  if (entry.size > MAX_TEXT_BYTES) {
    throw taskError("file-too-large", `${path} is over the limit of 1 MiB. Move its data to other files.`);
  }
  return readFile(join(root, entry.path));
}

/** Resolves to null where a file is refused or may not be read. Reading the task reports those. */
export async function unlessRefused<T>(access: Promise<T>): Promise<T | null> {
  try {
    return await access;
  } catch (error) {
    if ((isBenchgateError(error) && error.owner === "task") || codeOf(error) === "EACCES") return null;
    throw error;
  }
}
