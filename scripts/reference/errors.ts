import { FORMAT_RULES, taskError, type Trial } from "@benchgate/task";
import { ERROR_KINDS } from "../../libs/task/src/error-kinds.js";
import { isReachedByNop } from "../../libs/trial/src/blame/breaks.js";
import { defaultRetry, waitBeforeRetry } from "../../libs/trial/src/retry/policy.js";
import { code, codes, table } from "./markdown.js";

/** A mark for the kinds of which `holds` is true. It asks the code that decides. */
type Mark = { means: string; holds(kind: string): boolean };

export const clearedByNop: Mark = {
  means: "nop can be the control",
  holds: (kind) => isReachedByNop(taskError(kind, "")),
};

export const neverRetried: Mark = {
  means: "Never retried",
  holds(kind) {
    const trial = { error: { kind, owner: "infrastructure", message: "" } } as Trial;
    return waitBeforeRetry(trial, 0, defaultRetry({ retries: 1 })) === null;
  },
};

/** A task's error that is also a rule of reading has its meaning on the page of rules. */
export function errorsReference(group: keyof typeof ERROR_KINDS, mark?: Mark): string {
  const meanings = Object.entries(ERROR_KINDS[group].meanings);
  const ofReading = meanings
    .map(([kind]) => kind)
    .filter((kind) => group === "task" && kind in FORMAT_RULES && kind !== "unsupported");
  const rows = meanings
    .filter(([kind]) => !ofReading.includes(kind))
    .map(([kind, meaning]) => [mark?.holds(kind) ? `${code(kind)}†` : code(kind), meaning]);
  return [
    table(["Kind", "Means"], rows),
    ...(mark ? [`† ${mark.means}.`] : []),
    ...(ofReading.length > 0 ? [`Also [as in the lint](rules.md#reading-a-task): ${codes(ofReading)}.`] : []),
  ].join("\n\n");
}
