import { posix } from "node:path";
import { contextFilter, hasWildcard, sourceSegments, unlessRefused, type TaskReading } from "@benchgate/task";
import { DOCKERFILE } from "../dockerfile.js";
import { textOf } from "../files.js";
import { oncePerTask } from "../once.js";
import { operandsOf } from "../shell/commands.js";
import { setUpCommandsOf } from "../shell/scripts.js";
import { stepFolderOf } from "../steps.js";
import { pathFrom } from "../text.js";
import { buildOf, runsOf, type Copy, type Run, type Step } from "./build.js";

/** Where a file is in the agent's sandbox, and the line that put it there. */
export interface Place {
  path: string;
  file: string;
  line: number;
  /** The line names this very file, and not a folder or a wildcard. */
  isExplicit: boolean;
}

/** A file of the context, or one that a command of the build makes. */
export type Origin = string | { run: Run; path: string };

const MAX_PLACES = 4;

/** The rest of the path below what the pattern matches: empty for the path itself, null for no match. */
function below(pattern: string, path: string): string | null {
  const names = path.split("/").filter(Boolean);
  const segments = sourceSegments(pattern);
  const matches = segments.every((segment, index) => {
    const name = names[index];
    return name !== undefined && (typeof segment === "string" ? segment === name : segment(name));
  });
  return matches ? names.slice(segments.length).join("/") : null;
}

function copied({ sources, excludes, target, intoFolder, line }: Copy, path: string): Place[] {
  const name = posix.basename(path);
  const isExcluded = (rest: string): boolean =>
    excludes.some((pattern) => [rest, name].some((each) => below(pattern.replace("**/", ""), each) !== null));
  for (const source of sources) {
    const rest = below(source, path);
    if (rest === null) continue;
    if (isExcluded(rest)) return [];
    const inside = rest || (intoFolder || hasWildcard(source) ? name : "");
    const isExplicit = rest === "" && !hasWildcard(source);
    return [{ path: pathFrom(target, inside), file: DOCKERFILE, line, isExplicit }];
  }
  return [];
}

/** Where the command leaves the file. What `find` may delete counts as gone, since a doubt must not fail a task. */
function afterRun({ command: { name, args }, cwd }: Run, place: Place): Place[] {
  const deletes = name === "find" && (args.includes("-delete") || args.includes("rm"));
  if (name !== "rm" && name !== "shred" && name !== "mv" && !deletes) return [place];
  const paths = operandsOf(deletes ? args.slice(0, 1) : args).map((path) => pathFrom(cwd, path));
  const target = name === "mv" ? paths.pop() : undefined;
  const rest = paths.map((path) => below(path, place.path)).find((each) => each !== null);
  if (rest === undefined) return [place];
  if (target === undefined) return [];
  const inside = rest || (args.at(-1)?.endsWith("/") ? posix.basename(place.path) : "");
  return [{ ...place, path: pathFrom(target, inside) }];
}

/** Follows one file through the stages, to the last one. */
export function trace(steps: readonly Step[], origin: Origin): Place | undefined {
  const stages = new Map<string, { places: Place[] }>();
  let stage: { places: Place[] } = { places: [] };
  for (const step of steps) {
    if (step.kind === "stage") {
      stage = { places: stages.get(step.base)?.places ?? [] };
      for (const name of step.names) stages.set(name, stage);
    } else if (step.kind === "copy") {
      const context = typeof origin === "string" ? [origin] : [];
      const paths = step.from === null ? context : stages.get(step.from)?.places.map(({ path }) => path);
      const added = (paths ?? []).flatMap((path) => copied(step, path));
      stage.places = [...stage.places, ...added].slice(0, MAX_PLACES);
    } else if (typeof origin !== "string" && origin.run === step) {
      const { file, line } = step.command;
      stage.places = [{ path: origin.path, file, line, isExplicit: true }];
    } else {
      stage.places = stage.places.flatMap((place) => afterRun(step, place));
    }
  }
  return stage.places[0];
}

async function keptBy(reading: TaskReading): Promise<(path: string) => boolean> {
  const own = await textOf(reading, `${DOCKERFILE}.dockerignore`);
  return contextFilter("FROM a\nCOPY . .", own || (await textOf(reading, "environment/.dockerignore")));
}

/** Tells where a file under environment/ or a step's workdir/ ends up, if the agent gets it at all. */
export const placerOf = oncePerTask(async (reading): Promise<(file: string) => Place | undefined> => {
  const { steps, workdir } = await buildOf(reading);
  const isKept = await unlessRefused(keptBy(reading));
  // With a ready image and no Dockerfile, the folder is uploaded as it is.
  const isUploaded = Boolean(reading.task?.environment.dockerImage) && !reading.task?.hasDockerfile;
  const setUps = await setUpCommandsOf(reading);
  return (file) => {
    const step = stepFolderOf(file);
    if (step) {
      const path = pathFrom(workdir, posix.relative(`${step}/workdir`, file));
      let places = [{ path, file, line: 1, isExplicit: false }];
      for (const run of runsOf(setUps.get(step) ?? [], workdir))
        places = places.flatMap((place) => afterRun(run, place));
      return places[0];
    }
    const path = posix.relative("environment", file);
    if (isUploaded) return { path: pathFrom(workdir, path), file, line: 1, isExplicit: false };
    return isKept?.(path) ? trace(steps, path) : undefined;
  };
});
