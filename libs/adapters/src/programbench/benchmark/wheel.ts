import { mkdir, mkdtemp, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { archiveFormat, downloadsFolder, pinnedWheel, unpackArchive } from "@benchgate/kit";
import type { Services } from "@benchgate/registry";
import { digestFile, ifExists } from "@benchgate/task";

const PIN = {
  requirement: "programbench==1.2.5",
  file: "programbench-1.2.5-py3-none-any.whl",
  sha256: "ed7e350eb01cf8796af093154f90f0c7d5a91405591c23f9e3ec500d20ea62c5",
};

export function downloadWheel(services: Services, signal: AbortSignal): Promise<string> {
  // Only its data is read, so the user's Python need not be one that it supports.
  return pinnedWheel({ ...services, env: { ...services.env, PIP_PYTHON_VERSION: "3.12" } }, PIN, signal);
}

/** A folder in the cache that holds the wheel's files, or null if the file is no wheel. */
export async function unpackWheel(services: Services, wheel: string): Promise<string | null> {
  if ((await archiveFormat(wheel)) !== "zip") return null;
  const hash = await digestFile(wheel);
  const folder = join(downloadsFolder(services), "programbench", hash.slice(0, 16));
  if (await ifExists(stat(folder))) return folder;
  await mkdir(dirname(folder), { recursive: true });
  const draft = await mkdtemp(`${folder}.part-`);
  try {
    await unpackArchive(wheel, draft);
    await rename(draft, folder);
  } catch (error) {
    // Another process may have finished first.
    if (!(await ifExists(stat(folder)))) throw error;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  return folder;
}
