import { join, relative, sep } from "node:path";
import { runScript, uploadToLogs } from "@benchgate/kit";
import { type Score, type Upload, type VerifierContext, sandboxPaths } from "@benchgate/registry";
import { type Task, ifExists, isBenchgateError, taskError, uploadFilter, quickFs } from "@benchgate/task";
import { LOG_FILE, downloadLogs } from "./logs.js";
import { SCRIPT, score, scriptFolder } from "./score.js";

/** One upload, one command and one download. */
export async function verify(context: VerifierContext): Promise<Score> {
  const { task, sandbox, env, timeoutSec, signal } = context;
  const emptyLogs: Upload = { kind: "folder", target: sandboxPaths.verifierLogs, mode: 0o777, replace: true };
  const path = `${sandboxPaths.tests}/${SCRIPT}`;
  const bundled = task.verifier.separate?.bundlesTests ?? false;
  if (bundled) {
    await sandbox.upload([emptyLogs], signal);
    await requireBundledScript(context, path);
  } else await uploadOverFixtures(context, [...(await testsUploads(task)), emptyLogs]);
  const run = await runScript(sandbox, {
    path,
    hostPath: bundled ? null : join(task.dir, scriptFolder(task), SCRIPT),
    log: `${sandboxPaths.verifierLogs}/${LOG_FILE}`,
    user: task.verifier.user,
    env,
    timeoutSec,
    signal,
  });
  return score(context, run, await downloadLogs(context));
}

/** First makes `/tests` what it was before the agent. */
async function uploadOverFixtures(context: VerifierContext, items: readonly Upload[]): Promise<void> {
  const {
    sandbox,
    signal,
    resetTests = [{ kind: "folder", target: sandboxPaths.tests, replace: true }],
  } = context;
  if (await unlessBlocked(uploadToLogs(sandbox, [...resetTests, ...items], signal))) return;
  // A volume at or in /tests can only be emptied, and one that is read-only has not changed.
  const command = ["find", sandboxPaths.tests, "-mindepth", "1", "-delete"];
  await sandbox.exec({ command, user: "0", cwd: "/", signal });
  const merging = resetTests.map((item) => ({ ...item, replace: false }));
  await unlessBlocked(sandbox.upload(merging, signal));
  await uploadToLogs(sandbox, items, signal);
}

async function unlessBlocked(upload: Promise<void>): Promise<boolean> {
  try {
    await upload;
    return true;
  } catch (error) {
    if (isBenchgateError(error) && error.kind === "upload-blocked") return false;
    throw error;
  }
}

async function requireBundledScript({ sandbox, signal }: VerifierContext, path: string): Promise<void> {
  const { exitCode } = await sandbox.exec({ command: ["chmod", "+x", path], user: "0", signal });
  if (exitCode === 0) return;
  const message = `The verifier's image has no ${path}. Nothing is uploaded to it, so COPY the tests there.`;
  throw taskError("tests-missing", message);
}

/** A step's tests go over the task's. */
async function testsUploads(task: Task): Promise<Upload[]> {
  const withScript = scriptFolder(task);
  const uploads: Upload[] = [];
  for (const folder of new Set([...task.folders.tests, withScript])) {
    const source = join(task.dir, folder);
    const skip = await uploadFilter(task.dir, folder);
    const executable = folder === withScript ? [await scriptIn(task, source, skip)] : [];
    uploads.push({ kind: "folder", source, target: sandboxPaths.tests, skip, executable });
  }
  return uploads;
}

/** Relative to `source`. If the script is a link, it is the file behind it that needs the run bit. */
async function scriptIn(
  task: Task,
  source: string,
  skip: (path: string, isFolder: boolean) => boolean,
): Promise<string> {
  const script = await ifExists(quickFs.realpath(join(source, SCRIPT)));
  if (script === null || skip(SCRIPT, false)) {
    throw taskError("tests-missing", `${join(source, SCRIPT)} is missing or ignored. Every task needs one.`);
  }

  const folder = await quickFs.realpath(source);
  if (!folder.startsWith((await quickFs.realpath(task.dir)) + sep) || !script.startsWith(folder + sep)) {
    const message = `${join(source, SCRIPT)} leads out of the task's tests through a link. Put the files themselves there.`;
    throw taskError("tests-missing", message);
  }
  return relative(folder, script);
}
