import type { ExecResult } from "@benchgate/registry";
import type { Note, Task } from "@benchgate/task";

/** The marks for an agent whose `program` ended like this. None if it ended well. */
export function exitMarks(program: string, { exitCode, outOfMemory }: ExecResult, task: Task): Note[] {
  const marks: Note[] = [];
  if (outOfMemory) {
    const limit = task.environment.limits.memoryMb;
    const message = `A process of ${program} was killed for memory${limit === null ? "" : `, at the limit of ${limit} MB`}.`;
    marks.push({ kind: "out-of-memory", message });
  }
  if (exitCode !== 0 && exitCode !== null)
    marks.push({ kind: "agent-exit", message: `${program} exited with ${exitCode}.` });
  return marks;
}
