import { lstat, realpath } from "node:fs/promises";
import { join, relative } from "node:path";
import {
  decodeText,
  digestFile,
  getOrAdd,
  listTaskFiles,
  readTaskFile,
  unlessRefused,
  type TaskReading,
} from "@benchgate/task";
import { oncePerTask } from "./once.js";
import { isStep, mapSteps, stepFolderOf, stepFoldersOf, withinStep } from "./steps.js";
import { namesIn } from "./text.js";

export type Folder = "environment" | "solution" | "tests";

const CODE = /\.(py|sh|bash|[cm]?[jt]sx?|c|cc|cpp|h|hpp|rs|go|java|rb|pl|php|r|jl|lua|sql|bats)$/i;
const TEST = /(^|\/)(test_[^/]*|[^/]*(_test|\.test|\.spec)\.\w+|[^/]*\.bats)$/;
const MAX_SOURCES = 200;
const MAX_LENGTH = 2 * 1024 * 1024;

export const isCode = (path: string): boolean => CODE.test(path);
export const isTest = (path: string): boolean => isCode(path) && TEST.test(path);

export const filesOf = oncePerTask((reading): Promise<string[]> =>
  isStep(reading) ? filesOf(reading.whole) : listTaskFiles(reading.dir),
);

/** A folder's files, or those of the folder that it links to. A `workdir/` counts as environment. */
export async function filesIn(reading: TaskReading, folder: Folder): Promise<string[]> {
  return [...(await contentsOf(reading))[folder]];
}

/** The folders that are uploaded as one, each over the one before it. */
export async function layersOf(reading: TaskReading, folder: "solution" | "tests"): Promise<string[]> {
  if (!isStep(reading)) return [folder];
  if (reading.task) return [reading.task.folders[folder]].flat();
  const own = `${reading.soFar.at(-1) ?? ""}/${folder}`;
  if (folder === "tests") return [folder, own];
  return [(await filesUnder(reading, own)).size > 0 ? own : folder];
}

/** Each file of a step's or a one-step task's folder, by its path in the upload. */
export async function uploadOf(
  reading: TaskReading,
  folder: "solution" | "tests",
): Promise<Map<string, string>> {
  const layers = await Promise.all(
    (await layersOf(reading, folder)).map((each) => filesUnder(reading, each)),
  );
  return new Map(layers.flatMap((files) => [...files]));
}

/** The files of a folder, by their paths within that folder. */
async function filesUnder(reading: TaskReading, folder: string): Promise<Map<string, string>> {
  const root = await realpath(reading.dir).catch(() => reading.dir);
  const real = await realpath(join(root, folder)).then(
    (path) => relative(root, path),
    () => folder,
  );
  const files = (await filesOf(reading)).filter((file) => file.startsWith(`${real}/`));
  return new Map(files.map((file) => [file.slice(real.length + 1), file]));
}

const contentsOf = oncePerTask(async (reading): Promise<Record<Folder, string[]>> => {
  const steps = new Set<string | undefined>(await stepFoldersOf(reading));
  const isGiven = (file: string): boolean =>
    file.startsWith("environment/") ||
    (steps.has(stepFolderOf(file)) && withinStep(file).startsWith("workdir/"));
  const uploaded = async (folder: "solution" | "tests"): Promise<string[]> => {
    const uploads = await mapSteps(reading, (step) => uploadOf(step, folder));
    return [...new Set(uploads.flatMap((files) => [...files.values()]))];
  };
  return {
    environment: (await filesOf(reading)).filter(isGiven),
    solution: await uploaded("solution"),
    tests: await uploaded("tests"),
  };
});

/** The first MiB of a text file. Nothing for a binary or unreadable one. */
export async function textOf({ dir }: TaskReading, file: string): Promise<string> {
  const bytes = await readTaskFile(dir, file);
  const text = bytes ? decodeText(bytes) : "";
  return text.includes("\0") ? "" : text;
}

export interface Source {
  file: string;
  text: string;
}

export async function readSources(reading: TaskReading, files: readonly string[]): Promise<Source[]> {
  const sources: Source[] = [];
  let length = 0;
  for (const file of files.slice(0, MAX_SOURCES)) {
    const text = await textOf(reading, file);
    if (length + text.length > MAX_LENGTH) continue;
    length += text.length;
    sources.push({ file, text });
  }
  return sources;
}

/** The instruction. For a step, it includes those of the steps before it. */
export const instructionOf = oncePerTask(async (reading) => {
  const steps = await stepFoldersOf(reading);
  const files = steps.length > 0 ? steps.map((step) => `${step}/instruction.md`) : ["instruction.md"];
  const sources = await readSources(reading, files);
  const text = sources.map((each) => each.text).join("\n\n");
  return { text, names: namesIn(text), sources };
});

/** What the solution's code names outside whole-line comments, and where it first does. */
export const solutionNamesOf = oncePerTask(async (reading) => {
  const places = new Map<string, { file: string; line: number }>();
  const code = (await filesIn(reading, "solution")).filter(isCode);
  for (const { file, text } of await readSources(reading, code)) {
    for (const [name, line] of namesIn(text.replace(/^[ \t]*(#|\/\/).*/gm, ""))) {
      if (!places.has(name)) places.set(name, { file, line });
    }
  }
  return places;
});

export type SameFiles = Record<Folder, string[]>;

/** The sets of files that have the same bytes and lie in more than one of the three folders. */
export const sameFilesOf = oncePerTask(async (reading): Promise<SameFiles[]> => {
  if (isStep(reading))
    return (await sameFilesOf(reading.whole)).map(await narrowerTo(reading)).filter(isSpread);
  const sizeOf = async (file: string): Promise<number | null> =>
    (await unlessRefused(lstat(join(reading.dir, file))))?.size || null;
  const groups: SameFiles[][] = [];
  for (const sameSize of await groupBy(await contentsOf(reading), sizeOf)) {
    groups.push(await groupBy(sameSize, (file) => unlessRefused(digestFile(join(reading.dir, file)))));
  }
  return groups.flat();
});

/** Leaves of a set only the files that a step has. */
export const narrowerTo = oncePerTask(async (reading): Promise<(groups: SameFiles) => SameFiles> => {
  const own = new Set(Object.values(await contentsOf(reading)).flat());
  const kept = (files: string[]): string[] => files.filter((file) => own.has(file));
  return ({ environment, solution, tests }) => ({
    environment: kept(environment),
    solution: kept(solution),
    tests: kept(tests),
  });
});

const isSpread = (group: SameFiles): boolean =>
  Object.values(group).filter(({ length }) => length).length > 1;

async function groupBy(files: SameFiles, keyOf: (file: string) => Promise<unknown>): Promise<SameFiles[]> {
  const groups = new Map<unknown, SameFiles>();
  for (const folder of ["environment", "solution", "tests"] as const) {
    for (const file of files[folder]) {
      const key = await keyOf(file);
      if (key !== null)
        getOrAdd(groups, key, () => ({ environment: [], solution: [], tests: [] }))[folder].push(file);
    }
  }
  return [...groups.values()].filter(isSpread);
}
