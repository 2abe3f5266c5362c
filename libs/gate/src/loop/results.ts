import type { StageResult } from "@benchgate/registry";
import { failureSchema, findingSchema, infrastructureError, someOf } from "@benchgate/task";
import { z } from "zod";

// A check may give any whole number as its line.
const finding = z.strictObject({ ...findingSchema.shape, line: z.int().optional() });
const resultsSchema = z.array(
  z.strictObject({
    path: z.string(),
    findings: z.array(finding),
    rated: z
      .strictObject({ findings: z.array(finding), waived: z.array(finding.extend({ reason: z.string() })) })
      .optional(),
    error: failureSchema.optional(),
  }),
);

/** What a stage gave, if that is one well-formed result for each of these tasks. Nothing else may count as a pass. */
export function checkedResults(stage: string, paths: readonly string[], given: unknown): StageResult[] {
  const malformed = (problem: string): Error =>
    infrastructureError(
      "plugin-failed",
      `The stage "${stage}" gave a malformed result. Mend the plugin.\n${problem}`,
    );
  const { error } = resultsSchema.safeParse(given);
  if (error) throw malformed(z.prettifyError(error));
  const results = given as StageResult[];
  const left = new Set(paths);
  for (const { path } of results)
    if (!left.delete(path)) throw malformed(`${path} is none of its tasks, or has two results.`);
  if (left.size > 0) throw malformed(`It has no result for ${someOf([...left])}.`);
  return results;
}
