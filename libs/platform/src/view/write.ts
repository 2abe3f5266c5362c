import { lstat, mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { loadFormats } from "@benchgate/report";
import { pause, readTrialFiles, type Folder } from "@benchgate/store";
import { codeOf, ifExists, messageOf, usageError, writeFileAtomic } from "@benchgate/task";
import { withoutCachePaths } from "./cache-paths.js";

/** Writes a folder's report and exports, and gives what the report lacks. */
export async function writeViews(
  { results: stored, trialDirs }: Folder,
  other: Folder | null,
  targets: { report: string; junit: string | null; csv: string | null },
  signal?: AbortSignal,
): Promise<string[]> {
  const { toHtml, toJunit, toCsv } = await loadFormats();
  // These files are shared, so they name no folder of this machine's cache.
  const shown = withoutCachePaths(
    stored.kind === "audit" ? stored.output.tasks.map(({ path }) => ({ taskPath: path })) : stored.trials,
  );
  const results = shown(stored);
  const earlier = other && withoutCachePaths(other.results.trials)(other.results);
  const read: Parameters<typeof toHtml>[1] = async ({ name, steps = [] }) => {
    await pause(signal);
    const stepNames = steps.map((step) => step.name);
    return shown(readTrialFiles(trialDirs.get(name), stepNames));
  };
  const { html, notices } = await toHtml(results, read, earlier);
  await write(targets.report, html);
  if (targets.junit !== null) await write(targets.junit, toJunit(results));
  if (targets.csv !== null) await write(targets.csv, toCsv(results));
  return notices;
}

async function write(path: string, content: string): Promise<void> {
  try {
    // The rename would replace a device or a link, such as /dev/stdout.
    if ((await ifExists(lstat(path)))?.isFile() === false) throw new Error("it is not a regular file");
    await mkdir(dirname(path), { recursive: true });
    await writeFileAtomic(path, content);
  } catch (error) {
    if (codeOf(error) === "ENOSPC") throw error;
    throw usageError("bad-path", `Cannot write ${path}: ${messageOf(error)}. Name another file.`, error);
  }
}
