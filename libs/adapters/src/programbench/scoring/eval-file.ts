import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { decodeText, messageOf, parseJson, usageError } from "@benchgate/task";
import { z } from "zod";

const rowSchema = z.strictObject({
  name: z.string(),
  branch: z.string().default(""),
  status: z.enum(["passed", "skipped", "failure", "error", "system_error", "not_run"]),
  extra: z.record(z.string(), z.unknown()),
});
export type Row = z.infer<typeof rowSchema>;

const optionalText = z.string().nullable().default(null);

/** Upstream's result file. It holds the ignored tests too, and no score. */
const evalFileSchema = z.strictObject({
  test_results: z.array(rowSchema).default([]),
  error_code: optionalText,
  error_details: optionalText,
  log: z.array(z.record(z.string(), z.unknown())).default([]),
  solution_branch: optionalText,
  test_branches: z.array(z.string()).default([]),
  test_branch_errors: z
    .record(z.string(), z.array(z.strictObject({ error_code: z.string(), error_details: z.string() })))
    .default({}),
  executable_hash: optionalText,
  warnings: z.array(z.string()).default([]),
});
export type EvalFile = z.infer<typeof evalFileSchema>;

/** Where `programbench info FOLDER` looks for an instance's result. */
export function evalFileIn(folder: string, id: string): string {
  return join(folder, id, `${id}.eval.json`);
}

export async function readEvalFile(path: string): Promise<EvalFile> {
  try {
    return evalFileSchema.parse(parseJson(decodeText(await readFile(path))));
  } catch (error) {
    const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
    const why = issue ? `${issue.path.join(".")}: ${issue.message}` : messageOf(error);
    const message = `Cannot read ${path} as a ProgramBench result (${why}). Mend or remove it.`;
    throw usageError("bad-eval-file", message);
  }
}
