import { existsSync } from "node:fs";
import { lstat, mkdir, rm } from "node:fs/promises";
import { join, posix } from "node:path";
import {
  type DownloadResult,
  type VerifierContext,
  sandboxPaths,
  verifierLogCaps as CAPS,
} from "@benchgate/registry";
import { type Note, ifExists } from "@benchgate/task";
import { REWARD_FILES } from "../reward.js";

export const LOG_FILE = "test-stdout.txt";

const MIB = 1024 * 1024;

/** What did not arrive whole. */
export type Omitted = DownloadResult["omitted"];

/** Makes `logsDir` a copy of the verifier's folder. No cap can crowd out a reward file or the log. */
export async function downloadLogs(context: VerifierContext): Promise<Omitted> {
  const { sandbox, logsDir, signal } = context;
  // Podman's archive ends without a sign at a file that is still growing.
  const hasReward = (): boolean => REWARD_FILES.some((name) => existsSync(join(logsDir, name)));
  if ((await context.fetchLogs()) && hasReward()) return [];
  const download = (path: string): Promise<DownloadResult> =>
    sandbox.download({
      source: posix.join(sandboxPaths.verifierLogs, path),
      target: join(logsDir, path),
      ...CAPS,
      signal,
    });

  // A reward of an earlier attempt must not pass for this one's.
  await rm(logsDir, { recursive: true, force: true });
  const { found, omitted } = await download("");
  if (found !== "folder") {
    await rm(logsDir, { force: true });
    await mkdir(logsDir, { recursive: true });
    return [];
  }
  if (omitted.length === 0 && hasReward()) return [];

  // The list names only some of what was left out, so ask for each file that matters and is not here.
  let rest = [...omitted];
  for (const path of [...REWARD_FILES, LOG_FILE]) {
    if (await ifExists(lstat(join(logsDir, path)))) continue;
    const alone = await download(path);
    rest = rest.filter((omission) => omission.path !== path || omission.reason === "total");
    rest.push(
      ...alone.omitted.filter((omission) => omission.path === "").map(({ reason }) => ({ path, reason })),
    );
    if (alone.found === "other" && alone.omitted.length === 0) rest.push({ path, reason: "not-regular" });
  }
  return rest;
}

const REASONS: Record<Omitted[number]["reason"], string> = {
  "not-regular": "is not a regular file",
  "bad-name": "has a name that this machine cannot store",
  "too-large": "is too large",
  cut: `was cut to ${CAPS.maxFileBytes / MIB} MiB`,
  total: `and maybe others are past the limit of ${CAPS.maxFiles} files or ${CAPS.maxTotalBytes / MIB} MiB`,
};

export function omissionNotes(omitted: Omitted): Note[] {
  if (omitted.length === 0) return [];
  const named = omitted.slice(0, 3).map(({ path, reason }) => `${JSON.stringify(path)} ${REASONS[reason]}`);
  const more = omitted.length > named.length ? "; and more" : "";
  const message = `Not all of ${sandboxPaths.verifierLogs} was kept: ${named.join("; ")}${more}.`;
  return [{ kind: "logs-incomplete", message }];
}
