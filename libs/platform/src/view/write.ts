import { lstat, mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { loadFormats } from "@benchgate/report";
import { pause, readFolder, readGate, readTrialFiles, type Folder } from "@benchgate/store";
import { codeOf, ifExists, messageOf, usageError, writeFileAtomic, type GateOutput } from "@benchgate/task";
import { withoutCachePaths } from "./cache-paths.js";

export interface Targets {
  report: string;
  junit: string | null;
  csv: string | null;
}

export async function viewFolder(
  dir: string,
  compareDir: string | null,
  targets: Targets,
  signal: AbortSignal,
): Promise<Folder & { notices: string[] }> {
  const folder = await readFolder(dir, signal);
  const other = compareDir === null ? null : await readFolder(compareDir, signal);
  const trialless = other && [folder, other].find(({ results }) => results.trials.length === 0);
  if (trialless) {
    const path = trialless === other ? String(compareDir) : dir;
    throw usageError("bad-argument", `${path} holds no trial to compare. --compare takes two jobs or gates.`);
  }
  return { ...folder, notices: await writeViews(folder, other, targets, signal) };
}

export async function viewGate(output: GateOutput, runDir: string): Promise<string> {
  const report = join(runDir, "report.html");
  await writeViews(await readGate(output, runDir), null, { report, junit: null, csv: null });
  return report;
}

async function writeViews(
  { results: stored, trialDirs }: Folder,
  other: Folder | null,
  targets: Targets,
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
    return shown(
      readTrialFiles(
        trialDirs.get(name),
        steps.map((step) => step.name),
      ),
    );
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
