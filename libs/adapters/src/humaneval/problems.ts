import { taskError, usageError, sha256 } from "@benchgate/task";
import { z } from "zod";
import { parseLines, type TextFile } from "./json-lines.js";

/** The release of `human-eval` that the adapter follows. */
export const RELEASE = "1.0.3";
const RELEASE_SHA256 = "1d49078ba3e2b196b9344535bef34a43021f038fad9561d6ee7c53450609a6a2";

const identified = z.looseObject({ task_id: z.string().min(1) });
const problemSchema = z.object({
  task_id: z.string(),
  prompt: z.string(),
  entry_point: z.string(),
  canonical_solution: z.string(),
  test: z.string(),
});
export type Problem = z.infer<typeof problemSchema>;

export interface Problems {
  /** The release if these are its problems, wherever they were read. Otherwise their digest. */
  version: string;
  ids: string[];
  /** A problem is validated here, so that a bad one does not lose the others. */
  get(id: string): Problem;
}

export function parseProblems(file: TextFile): Problems {
  const byId = new Map<string, { line: number; value: unknown }>();
  for (const record of parseLines(file, identified, "a problem: an object with a task_id")) {
    const id = record.value.task_id;
    const first = byId.get(id);
    if (first) {
      const message = `${file.path}:${record.line} repeats the task_id ${JSON.stringify(id)} of line ${first.line}. Remove or rename one.`;
      throw usageError("repeated-instance", message);
    }
    byId.set(id, record);
  }
  const digest = sha256(file.text);
  return {
    version: digest === RELEASE_SHA256 ? RELEASE : `sha256:${digest}`,
    ids: [...byId.keys()],
    get(id) {
      const record = byId.get(id);
      if (!record) {
        const message = `${file.path} has no problem ${JSON.stringify(id)}. Check the id and the source.`;
        throw usageError("unknown-instance", message);
      }
      const { data, error } = problemSchema.safeParse(record.value);
      if (data) return data;
      const keys = error.issues.map(({ path }) => path.join(".")).join(", ");
      throw taskError("invalid-instance", `${file.path}:${record.line} has no text for ${keys}. Add it.`);
    },
  };
}
