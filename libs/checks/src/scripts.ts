import type { Check, Problem } from "@benchgate/registry";
import { readTaskFile, type Severity, type TaskReading } from "@benchgate/task";
import { layersOf } from "./files.js";
import { oncePerTask } from "./once.js";
import { mapSteps } from "./steps.js";

const ENTRIES = { tests: "test.sh", solution: "solve.sh" };

/** The script that a step, or a task with no steps, starts. */
export async function entryOf(step: TaskReading, folder: keyof typeof ENTRIES): Promise<string> {
  const files = (await layersOf(step, folder)).map((layer) => `${layer}/${ENTRIES[folder]}`);
  for (const file of files.toReversed()) if (await readTaskFile(step.dir, file, 1)) return file;
  return `${folder}/${ENTRIES[folder]}`;
}

/** The scripts that a trial starts by their path. */
export const entryScriptsOf = oncePerTask(async (reading): Promise<Set<string>> => {
  const pairs = await mapSteps(reading, (step) =>
    Promise.all([entryOf(step, "tests"), entryOf(step, "solution")]),
  );
  return new Set(pairs.flat());
});

export const USE_LF = "Save it with LF line endings, and add `*.sh text eol=lf` to .gitattributes.";

/** Finds a problem on the first line of each entry script whose bytes have the fault. */
export function entryCheck(severity: Severity, hasFault: (bytes: Buffer) => boolean, message: string): Check {
  async function run(reading: TaskReading): Promise<Problem[]> {
    const problems: Problem[] = [];
    for (const file of await entryScriptsOf(reading)) {
      const bytes = await readTaskFile(reading.dir, file);
      if (bytes && hasFault(bytes)) problems.push({ file, line: 1, message: `${file} ${message}` });
    }
    return problems;
  }
  return { severity, run };
}

/** The first line that ends in CRLF, or in a lone CR in a file with no LF at all. */
export function firstCrlfLine(bytes: Buffer): number | null {
  const at = bytes.indexOf(bytes.includes("\n") ? "\r\n" : "\r");
  return at < 0 ? null : bytes.toString("latin1", 0, at).split("\n").length;
}
