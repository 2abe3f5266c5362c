import { z } from "zod";
import { Refusal } from "../engine/errors.js";

const eventSchema = z.object({
  id: z.string().optional(),
  stream: z.string().optional(),
  status: z.string().optional(),
  progress: z.string().optional(),
  aux: z.unknown().optional(),
  error: z.string().optional(),
  errorDetail: z.object({ message: z.string().optional() }).optional(),
});

export type ProgressEvent = z.infer<typeof eventSchema>;

/** The JSON lines of a build, a pull or an import. A failure is one of them, inside a reply of 200, and is thrown. */
export async function* progressEvents(
  task: string,
  chunks: AsyncIterable<string | Buffer>,
): AsyncGenerator<ProgressEvent> {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of chunks) {
    const lines = (rest + decoder.decode(Buffer.from(chunk), { stream: true })).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) yield* parse(task, line);
  }
  yield* parse(task, rest);
}

function parse(task: string, line: string): ProgressEvent[] {
  if (!line.trim()) return [];
  let event: ProgressEvent;
  try {
    event = eventSchema.parse(JSON.parse(line));
  } catch {
    return [{ stream: `${line}\n` }];
  }
  const error = event.errorDetail?.message ?? event.error;
  if (error !== undefined) throw new Refusal(task, error);
  return [event];
}
