import type { StageTask } from "@benchgate/registry";
import { hasErrors, toFailure, type Finding, type TaskReading } from "@benchgate/task";

/**
 * A pull request does not fail for a weakness that its task had before: an error that `examine` finds in the base
 * branch's version too, by `keyOf`, becomes a warning. That version is examined only if there is an error.
 */
export async function excusedByBase(
  findings: readonly Finding[],
  task: StageTask,
  examine: (base: TaskReading) => Promise<readonly Finding[]>,
  keyOf: (finding: Finding) => string,
): Promise<Finding[]> {
  const base = hasErrors(findings) ? await task.base().catch(unlessOurs) : null;
  const left = new Map<string, number>();
  for (const key of (base ? await examine(base) : []).map(keyOf)) left.set(key, (left.get(key) ?? 0) + 1);
  return findings.map((finding) => {
    const times = left.get(keyOf(finding)) ?? 0;
    if (finding.severity !== "error" || times === 0) return finding;
    left.set(keyOf(finding), times - 1);
    return { ...finding, severity: "warning", message: `${finding.message} The base branch has this too.` };
  });
}

/** A base that cannot be read excuses nothing. If that is our failure, the task's verdict is `error`, and not `fail`. */
function unlessOurs(error: unknown): null {
  if (toFailure(error).owner === "infrastructure") throw error;
  return null;
}
