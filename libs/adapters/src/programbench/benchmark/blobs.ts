import { stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Services } from "@benchgate/registry";
import { ifExists, infrastructureError } from "@benchgate/task";
import { Hub } from "./hub.js";
import { DEFAULT_HUB, type BlobSettings } from "./options.js";

/** Gives the host path of a branch's archive. `taskDir` is the converted task, if there is one. */
export type FindBlob = (id: string, branch: string, signal: AbortSignal, taskDir?: string) => Promise<string>;

/** Where a task that carries a branch's archive has it. */
export function bundledBlob(branch: string): string {
  return `tests/blobs/${branch}.tar.gz`;
}

/** The host alone says where blobs come from: a task that could would be sent the host's token. */
export function blobFinder(services: Services, settings: BlobSettings): FindBlob {
  const { env } = services;
  const folder = settings.blobDir ?? env.PROGRAMBENCH_BLOB_DIR;
  const repo = settings.hfRepo ?? (env.PROGRAMBENCH_HF_REPO || DEFAULT_HUB.repo);
  const revision = settings.hfRevision ?? env.PROGRAMBENCH_HF_REVISION ?? DEFAULT_HUB.revision;
  const hub = new Hub(services, repo, revision);
  return async (id, branch, signal, taskDir) => {
    const bundled = taskDir && join(taskDir, bundledBlob(branch));
    if (bundled && (await isFile(bundled))) return bundled;
    const path = `${id}/tests/${branch}.tar.gz`;
    if (folder) return inFolder(resolve(folder, path));
    if (revision !== "") return hub.file(path, signal);
    const fix = "Set PROGRAMBENCH_BLOB_DIR, or name a revision.";
    throw infrastructureError("blob-missing", `Cannot get ${path}: downloads are turned off. ${fix}`);
  };
}

async function inFolder(path: string): Promise<string> {
  if (await isFile(path)) return path;
  const fix = "Put it there, or unset blobDir and PROGRAMBENCH_BLOB_DIR to download it.";
  throw infrastructureError("blob-missing", `The test blob ${path} is missing. ${fix}`);
}

async function isFile(path: string): Promise<boolean> {
  return (await ifExists(stat(path)))?.isFile() ?? false;
}
