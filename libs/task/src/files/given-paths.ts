import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { usageError } from "../errors.js";
import { ifExists } from "./text.js";

/** An unset variable in a script gives an empty path, which must not quietly mean the current folder. */
export function resolvePath(cwd: string, path: string, name: string): string {
  if (path.trim() === "") throw usageError("bad-path", `${name} is empty. Is it a variable that is not set?`);
  return resolve(cwd, path);
}

export async function existingPath(cwd: string, given: string, name: string, kind?: "file"): Promise<string> {
  const path = resolvePath(cwd, given, name);
  const found = await ifExists(stat(path));
  if (!found) throw usageError("bad-path", `${name} ${given} does not exist. Check the path.`);
  if (kind && !found.isFile())
    throw usageError("bad-path", `${name} ${given} is not a file. Check the path.`);
  return path;
}
