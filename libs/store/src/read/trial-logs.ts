import { join } from "node:path";
import { codeOf, messageOf, type TrialFiles } from "@benchgate/task";
import { entriesOf, readCapped } from "./files.js";

const LOG_BYTES = 32 * 1024;
const TRAJECTORY_MIB = 16;
const LOGS_PER_FOLDER = 6;
const TRAJECTORY = "agent/trajectory.json";

/** The trial's result says all that these do. */
const REDUNDANT = ["trial.log", "verifier/reward.txt", "verifier/reward.json"];

/** Reads what a sandbox wrote, so nothing in the folder may fail the report or lead it elsewhere. */
export function readTrialFiles(dir: string | undefined, steps: readonly string[]): TrialFiles {
  const files: TrialFiles = { logs: [], trajectories: [], omissions: [] };
  if (dir === undefined) return files;
  const attempt = (name: string, read: () => void): void => {
    try {
      read();
    } catch (error) {
      files.omissions.push(`${name}, which cannot be read (${codeOf(error) ?? messageOf(error)})`);
    }
  };
  attempt("The trial's folder", () => {
    for (const prefix of ["", ...stepFolders(dir, steps)])
      for (const name of logNames(dir, prefix, files.omissions))
        attempt(name, () => addFile(files, dir, name));
  });
  return files;
}

/** In the steps' order. A step's name is used as a path only if the folder lists it. */
function stepFolders(dir: string, steps: readonly string[]): string[] {
  const has = (parent: string, name: string): boolean =>
    entriesOf(parent).some((entry) => entry.name === name && entry.isDirectory());
  if (steps.length === 0 || !has(dir, "steps")) return [];
  return steps.filter((name) => has(join(dir, "steps"), name)).map((name) => `steps/${name}/`);
}

function logNames(trialDir: string, prefix: string, omissions: string[]): string[] {
  const dir = join(trialDir, prefix);
  const top = entriesOf(dir);
  const names: string[] = [];
  for (const folder of ["verifier", "agent"]) {
    if (!top.some((entry) => entry.name === folder && entry.isDirectory())) continue;
    const rank = (name: string): number => ["verifier/test-stdout.txt", TRAJECTORY].indexOf(name);
    const found = entriesOf(join(dir, folder))
      .flatMap((entry) => (entry.isFile() ? `${folder}/${entry.name}` : []))
      .filter((name) => !REDUNDANT.includes(name))
      .sort((a, b) => rank(b) - rank(a) || (a < b ? -1 : 1));
    names.push(...found.splice(0, LOGS_PER_FOLDER));
    if (found.length > 0) omissions.push(`${found.length} more of the files in ${prefix}${folder}/`);
  }
  const ours = top.filter((entry) => entry.isFile() && entry.name.endsWith(".log")).map(({ name }) => name);
  return [...names, ...ours.filter((name) => !REDUNDANT.includes(name)).slice(0, LOGS_PER_FOLDER)].map(
    (name) => prefix + name,
  );
}

function addFile(files: TrialFiles, dir: string, name: string): void {
  const isTrajectory = name.endsWith(TRAJECTORY);
  const limit = isTrajectory ? TRAJECTORY_MIB * 1024 * 1024 : LOG_BYTES;
  const { text, whole } = readCapped(join(dir, name), limit);
  if (isTrajectory) {
    if (whole) files.trajectories.push({ name, text });
    else files.omissions.push(`${name}, which is over ${TRAJECTORY_MIB} MiB`);
  } else if (text.includes("\0") && !/\.(txt|log)$/.test(name)) {
    files.omissions.push(`${name}, which is not text`);
  } else if (text.trim() !== "") {
    files.logs.push({ name, text });
  }
}
