import { taskError, type Trial } from "@benchgate/task";
import { ERROR_KINDS } from "../../libs/task/src/error-kinds.js";
import { isReachedByNop } from "../../libs/trial/src/blame/breaks.js";
import { defaultRetry, waitBeforeRetry } from "../../libs/trial/src/retry/policy.js";
import { code, table } from "./markdown.js";

/** Each further column asks the code that decides. */
type Column = [title: string, holds: (kind: string) => boolean];

export const clearedByNop: Column = ["nop as control", (kind) => isReachedByNop(taskError(kind, ""))];

export const retried: Column = [
  "Retried",
  (kind) => {
    const trial = { error: { kind, owner: "infrastructure", message: "" } } as Trial;
    return waitBeforeRetry(trial, 0, defaultRetry({ retries: 1 })) !== null;
  },
];

export function errorsReference(group: keyof typeof ERROR_KINDS, ...columns: Column[]): string {
  return table(
    ["Kind", "Means", ...columns.map(([title]) => title)],
    Object.entries(ERROR_KINDS[group].meanings).map(([kind, meaning]) => [
      code(kind),
      meaning,
      ...columns.map(([, holds]) => (holds(kind) ? "Yes" : "No")),
    ]),
  );
}
