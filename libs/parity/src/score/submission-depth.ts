import { readdir, stat } from "node:fs/promises";
import { join, posix } from "node:path";
import { visitArchive } from "@benchgate/downloads";
import { stepTasks, type Note, type Task } from "@benchgate/task";
import type { Executor } from "@benchgate/trial";

/** What an archiver or an editor adds beside the work. */
const IGNORED = /^(\.|__MACOSX\/)/;
const DEEPEST = 6;

/** The executor, with a warning on a trial that lacks the full reward and whose submission lies too deep. */
export function warningOfDepth(executor: Executor): Executor {
  return {
    images: (...args) => executor.images(...args),
    tags: (...args) => executor.tags(...args),
    async run(spec, control) {
      const trial = await executor.run(spec, control);
      const { submission, reading } = spec;
      if (submission === undefined || !reading.task || (trial.reward ?? 0) >= 1) return trial;
      // A submission that cannot be read is the verifier's to report.
      const folder = extraFolder(await filesOf(submission).catch(() => []), textOf(reading.task));
      return folder === null ? trial : { ...trial, warnings: [...trial.warnings, tooDeep(folder)] };
    },
  };
}

function tooDeep(folder: string): Note {
  return {
    kind: "submission-too-deep",
    message: `The submission's files lie in the folder ${folder}/, where the task does not look for them. Submit what is in that folder, not the folder itself.`,
  };
}

/** The folder that stands between a submission's top and its files, judged by the paths that `text` names. */
export function extraFolder(files: readonly string[], text: string): string | null {
  const named = (text.match(/[\w./-]*[\w-][./][\w./-]*[\w/]|\/[\w-]+|[\w-]+\/|(?<=`)[\w-]+(?=`)/g) ?? []).map(
    (path) => posix.normalize(path).replace(/\/$/, ""),
  );
  // An absolute path starts with the working folder, whose depth only the image tells.
  const relative = new Set(
    named.flatMap((path) => (path.startsWith("/") ? splitsOf(path.slice(1)).map(([, rest]) => rest) : path)),
  );
  const known = new Set([...relative].flatMap((path) => [path, ...splitsOf(path).map(([folder]) => folder)]));
  const work = new Set(files.filter((path) => !IGNORED.test(path)));
  const strays = [...work].filter((path) => !known.has(posix.dirname(path)));
  for (const path of strays)
    for (const [folder, rest] of splitsOf(path))
      if (relative.has(rest) && !work.has(rest) && !(known.has(folder) && !rest.includes("/"))) return folder;
  const [only, other] = new Set([...work].map((path) => splitsOf(path)[0]?.[0] ?? null));
  return only && other === undefined && !known.has(only) ? only : null;
}

/** Each way to cut a path into a folder and the rest, shortest folder first. */
function splitsOf(path: string): [folder: string, rest: string][] {
  return [...path.matchAll(/\//g)]
    .slice(0, DEEPEST)
    .map(({ index }) => [path.slice(0, index), path.slice(index + 1)]);
}

function textOf(task: Task): string {
  return stepTasks(task)
    .flatMap(({ instruction, artifacts }) => [instruction, ...artifacts.map(({ source }) => source)])
    .join("\n");
}

async function filesOf(submission: string): Promise<string[]> {
  const files: string[] = [];
  const walk = async (folder: string, depth: number): Promise<void> => {
    for (const entry of await readdir(join(submission, folder), { withFileTypes: true })) {
      const path = posix.join(folder, entry.name);
      if (entry.isDirectory() && depth < DEEPEST) await walk(path, depth + 1);
      else files.push(path);
    }
  };
  if ((await stat(submission)).isDirectory()) await walk("", 0);
  else
    await visitArchive(submission, ({ header }) => {
      if (header.type !== "directory") files.push(posix.join("/", header.name).slice(1));
      return Promise.resolve();
    });
  return files;
}
