// Which jobs still need the data sets under `BENCHGATE_HOME/tasks`, so that `prune` leaves those.
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { readManifest, type Manifest } from "@benchgate/store";
import { ifExists, writeFileAtomic } from "@benchgate/task";

const FOLDER = "unfinished";

/** Notes the job's folder if its tasks are from git or an adapter. What it gives takes the note back. */
export async function noteUnfinished(
  home: string,
  jobDir: string,
  manifest: Manifest,
): Promise<() => Promise<void>> {
  if (dataSetsOf(home, manifest).length === 0) return () => Promise.resolve();
  const note = join(home, FOLDER, manifest.runId);
  await mkdir(join(home, FOLDER), { recursive: true });
  await writeFileAtomic(note, jobDir);
  return () => rm(note, { force: true });
}

/** By the name of a data set's folder: an unfinished job that runs its tasks. */
export async function neededDataSets(home: string): Promise<Map<string, string>> {
  const needed = new Map<string, string>();
  for (const runId of (await ifExists(readdir(join(home, FOLDER)))) ?? []) {
    const jobDir = await ifExists(readFile(join(home, FOLDER, runId), "utf8"));
    if (jobDir === null || !existsSync(jobDir)) continue;
    // A job whose file is damaged cannot be resumed.
    const manifest = await readManifest(jobDir).catch(() => null);
    if (manifest?.runId === runId) for (const name of dataSetsOf(home, manifest)) needed.set(name, jobDir);
  }
  return needed;
}

function dataSetsOf(home: string, { request }: Manifest): string[] {
  return request.tasks
    .map(({ dir }) => relative(join(home, "tasks"), dir).split(sep)[0] ?? "..")
    .filter((name) => name !== "..");
}
