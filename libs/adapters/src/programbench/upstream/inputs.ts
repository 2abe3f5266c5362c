import { cp, mkdir, stat, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { archiveFormat, packSubmission, unpackArchive } from "@benchgate/kit";
import type { Submission } from "@benchgate/registry";
import { ifExists } from "@benchgate/task";
import type { FindBlob } from "../benchmark/blobs.js";
import { type Instance, activeBranches } from "../benchmark/instance.js";
import { packBranch } from "../benchmark/pack.js";
import { namesIn } from "../benchmark/source.js";

/** It builds a program that prints nothing and succeeds, which passes a few tests of most instances. */
const STUB = "#!/bin/sh\nprintf '#!/bin/sh\\nexit 0\\n' >executable\nchmod +x executable\n";

export function writeStub(dir: string): Promise<void> {
  return writeFile(join(dir, "compile.sh"), STUB, { mode: 0o755 });
}

/** The runs that ship with upstream hold zips, which its evaluator no longer reads. */
export async function submissionsIn(run: string): Promise<Submission[]> {
  const submissions: Submission[] = [];
  for (const instance of await namesIn(run)) {
    const names = await namesIn(join(run, instance));
    const name = ["submission.tar.gz", "submission.zip"].find((wanted) => names.includes(wanted));
    if (name) submissions.push({ instance, path: join(run, instance, name) });
  }
  return submissions;
}

/** Makes a run of one submission, packed as our side packs it. */
export async function writeRun(run: string, { instance, path }: Submission): Promise<void> {
  await mkdir(join(run, instance), { recursive: true });
  const unzipped = join(run, instance, "unzipped");
  const isZip = (await stat(path)).isFile() && (await archiveFormat(path)) === "zip";
  if (isZip) await unpackArchive(path, unzipped);
  await packSubmission(isZip ? unzipped : path, join(run, instance, "submission.tar.gz"));
}

/** Makes a `PROGRAMBENCH_BLOB_DIR` of the archives that our side uses. */
export async function writeBlobs(
  dir: string,
  instance: Instance,
  { tasksDir, findBlob }: { tasksDir: string; findBlob: FindBlob },
  signal: AbortSignal,
): Promise<void> {
  await mkdir(join(dir, instance.id, "tests"), { recursive: true });
  for (const { name } of activeBranches(instance)) {
    const target = join(dir, instance.id, "tests", `${name}.tar.gz`);
    const unpacked = join(tasksDir, instance.id, "tests", name);
    if (await ifExists(stat(unpacked))) await writeFile(target, await packBranch(unpacked));
    else await symlink(resolve(await findBlob(instance.id, name, signal)), target);
  }
}

/** Upstream finds instances only beside its code. So its code is copied, unchanged, beside the one from our source. */
export async function writePackage(target: string, packageDir: string, instanceDir: string): Promise<void> {
  const filter = (path: string): boolean => path !== join(packageDir, "data");
  await cp(packageDir, target, { recursive: true, dereference: true, preserveTimestamps: true, filter });
  const link = join(target, "data", "tasks", basename(instanceDir));
  await mkdir(dirname(link), { recursive: true });
  await symlink(instanceDir, link);
}
