import { mkdir, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Submission } from "@benchgate/registry";
import { ifExists, usageError } from "@benchgate/task";
import { z } from "zod";
import { ANSWER } from "./checker.js";
import { parseLines, readText } from "./json-lines.js";

const sampleSchema = z.object({ task_id: z.string(), completion: z.string() });

/** `run` is a file of samples, or a folder that has `samples.jsonl`. Each sample becomes a folder. */
export async function submissionsIn(
  run: string,
  ids: readonly string[],
  scratchDir: string,
): Promise<Submission[]> {
  const file = await readText((await ifExists(stat(run)))?.isDirectory() ? join(run, "samples.jsonl") : run);
  const known = new Set(ids);
  const submissions: Submission[] = [];
  const shape = "a sample: an object with the texts task_id and completion";
  for (const { line, value } of parseLines(file, sampleSchema, shape)) {
    if (!known.has(value.task_id)) {
      const message = `${file.path}:${line} answers ${JSON.stringify(value.task_id)}, which is not among the problems. Remove the line, or give the source that has it.`;
      throw usageError("unknown-instance", message);
    }
    const path = join(scratchDir, `line-${line}`);
    await mkdir(path, { recursive: true });
    await writeFile(join(path, ANSWER), bytesOf(value.completion));
    submissions.push({ instance: value.task_id, path });
  }
  return submissions;
}

/** Half a surrogate pair never compiles upstream. Node would mend it, so it becomes a byte that is not UTF-8. */
function bytesOf(completion: string): Buffer {
  const [first = "", ...rest] = completion.split(/\p{Surrogate}/u);
  return Buffer.concat([Buffer.from(first), ...rest.flatMap((part) => [Buffer.of(0xff), Buffer.from(part)])]);
}
