import type { Check, Problem } from "@benchgate/registry";
import { decodeText, listTaskFiles, readTaskFile, taskOfStep, type TaskReading } from "@benchgate/task";
import { oncePerTask } from "./once.js";

/**
 * One step, as a task of its own: it has its tests and solution, and the instructions and `workdir/` so far.
 * The task's own reading has those of all steps.
 */
interface StepReading extends TaskReading {
  whole: TaskReading;
  /** The folders of the steps before it, and then its own. */
  soFar: readonly string[];
}

const IN_STEP = /^steps\/[^/]+(?=\/)/;

export const isStep = (reading: TaskReading): reading is StepReading => "whole" in reading;
export const wholeOf = (reading: TaskReading): TaskReading => (isStep(reading) ? reading.whole : reading);

/** `steps/<name>`, for a file in there. */
export const stepFolderOf = (file: string): string | undefined => IN_STEP.exec(file)?.[0];

/** The path without `steps/<name>/`. A step's name says nothing of what a file is. */
export const withinStep = (file: string): string => file.replace(/^steps\/[^/]+\//, "");

/** Each `steps/<name>`, in the order in which they run. */
export const stepFoldersOf = oncePerTask(async (reading): Promise<readonly string[]> => {
  if (isStep(reading)) return reading.soFar;
  if (reading.task) return reading.task.steps.map(({ name }) => `steps/${name}`);
  // The task does not load, so the order is that in which task.toml quotes the names.
  const toml = decodeText((await readTaskFile(reading.dir, "task.toml")) ?? Buffer.alloc(0));
  const start = toml.indexOf("[[steps]]");
  if (start < 0) return [];
  const present = new Set((await listTaskFiles(reading.dir)).map(stepFolderOf));
  const quoted = [...toml.slice(start).matchAll(/^[ \t]*name[ \t]*=[ \t]*["']([^"'\n]+)/gm)];
  return [...new Set(quoted.map(([, name = ""]) => `steps/${name}`))].filter((each) => present.has(each));
});

/** A reading of each step. Empty for a step, and for a task with no steps. */
export const stepsOf = oncePerTask(async (whole): Promise<TaskReading[]> => {
  const folders = isStep(whole) ? [] : await stepFoldersOf(whole);
  const { dir, task, findings } = whole;
  return folders.map((_, index): StepReading => {
    const step = task?.steps[index];
    const soFar = folders.slice(0, index + 1);
    return { dir, task: task && step ? taskOfStep(task, step) : null, findings, whole, soFar };
  });
});

/** What the work gives for each step, or else for the task itself. */
export async function mapSteps<T>(
  reading: TaskReading,
  work: (step: TaskReading) => T | Promise<T>,
): Promise<T[]> {
  const steps = await stepsOf(reading);
  const results: T[] = [];
  for (const step of steps.length > 0 ? steps : [reading]) results.push(await work(step));
  return results;
}

/** Checks each step as a task. A line of a file that they share is reported for the first alone. */
export function eachStep(run: Check["run"]): Check["run"] {
  const placeOf = ({ file, line }: Problem): string => JSON.stringify([file, line]);
  return async (reading, context) => {
    const reported = new Set<string>();
    return (await mapSteps(reading, (step) => run(step, context))).flatMap((problems) => {
      const fresh = problems.filter((each) => !reported.has(placeOf(each)));
      for (const each of fresh) reported.add(placeOf(each));
      return fresh;
    });
  };
}

/** Tells whether a file belongs to a step that is over by the time that the agent gets `given`. */
export async function pastOf(reading: TaskReading, given: string): Promise<(file: string) => boolean> {
  const folders = await stepFoldersOf(wholeOf(reading));
  const past = folders.slice(0, Math.max(0, folders.indexOf(stepFolderOf(given) ?? "")));
  return (file) => past.includes(stepFolderOf(file) ?? "");
}
