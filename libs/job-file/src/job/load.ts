import type { JobEdits } from "./parse.js";
import type { JobFile } from "./schema.js";

/** Reads a job file. Old spellings are translated and the edits made before it is checked. */
export async function readJobFile(
  bytes: Uint8Array,
  file: string | undefined,
  edits: JobEdits,
): Promise<JobFile> {
  return (await import("./parse.js")).parseJobFile(bytes, file, edits);
}
