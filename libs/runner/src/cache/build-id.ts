import { readdir } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { fileURLToPath } from "node:url";

/** Names this build of benchgate. The bundle's chunks are named after their content, and this code is in one. */
export async function buildId(): Promise<string> {
  const folder = dirname(fileURLToPath(import.meta.url));
  return [basename(folder), ...(await readdir(folder)).sort()].join(" ");
}
