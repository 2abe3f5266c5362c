import { posix } from "node:path";
import { defineCheck, type Problem } from "@benchgate/registry";
import type { TaskReading } from "@benchgate/task";
import picomatch from "picomatch";
import { z } from "zod";
import { filesOf, textOf } from "../files.js";
import { brief, checkOf } from "../problems.js";
import { stepFolderOf, stepFoldersOf, withinStep } from "../steps.js";

const USUAL_FILES = ["instruction.md", "environment/Dockerfile", "solution/solve.sh", "tests/test.sh"];

export const canaryMissing = defineCheck({
  name: "canary-missing",
  description: "A file lacks the benchmark's canary string",
  options: z.strictObject({
    text: z.string().min(1).optional().describe("The canary. Without one, nothing is checked"),
    files: z
      .array(z.string().min(1))
      .optional()
      .describe(
        `Globs of the files that must hold it. The default is those of ${USUAL_FILES.join(", ")} that a task has`,
      ),
  }),
  create: (_services, { text: canary, files }) =>
    checkOf("warning", async (reading) => {
      if (canary === undefined) return [];
      const problems: Problem[] = [];
      const message = `The canary that keeps this file out of training data is missing. Add a comment with: ${canary}`;
      for (const pattern of files ?? USUAL_FILES) {
        const matched = await filesMatching(pattern, reading);
        if (files && matched.length === 0) {
          problems.push({
            message: `${brief(pattern)} matches no file of the task, so no canary was looked for there. Mend options.checks.canary-missing.files in benchgate.yaml.`,
          });
        }
        for (const file of matched) {
          const text = await textOf(reading, file);
          if (text !== "" && !text.includes(canary)) problems.push({ file, line: 1, message });
        }
      }
      return problems;
    }),
});

/** A pattern holds in the task's folder and in each step's. One that names a folder takes all that is in it. */
async function filesMatching(given: string, reading: TaskReading): Promise<string[]> {
  const pattern = posix.normalize(given).replace(/\/$/, "");
  const matches = picomatch([pattern, ...(picomatch.scan(pattern).isGlob ? [] : [`${pattern}/**`])], {
    dot: true,
  });
  const steps = await stepFoldersOf(reading);
  const listed = (await filesOf(reading)).filter(
    (file) => matches(file) || (steps.includes(stepFolderOf(file) ?? "") && matches(withinStep(file))),
  );
  // The list holds no path that leads through a link.
  const named = [pattern, ...steps.map((step) => `${step}/${pattern}`)];
  const texts = await Promise.all(named.map((file) => textOf(reading, file)));
  return [...new Set([...named.filter((_, index) => texts[index] !== ""), ...listed])];
}
