import type { Check } from "@benchgate/registry";
import { readKeyLines, stepTasks, type Task } from "@benchgate/task";
import { z } from "zod";
import { checkOf } from "./problems.js";

/** The options of a rule that states a policy, which not every benchmark has. */
export const optIn = z.strictObject({ enabled: z.boolean().default(false).describe("Apply this rule") });

/** Warns of what task.toml sets at a key or a table: at a step's own, unless the step inherits the fault. */
export function settingsCheck(key: string, messagesOf: (task: Task) => string[]): Check {
  return checkOf("warning", async (reading) => {
    const { task } = reading;
    const byStep = task ? stepTasks(task).map(messagesOf) : [];
    if (!task || byStep.flat().length === 0) return [];
    const inherited = messagesOf(task);
    const lineOf = await readKeyLines(reading.dir);
    return byStep.flatMap((messages, index) =>
      messages.map((message) => {
        const line = inherited.includes(message) ? undefined : lineOf(["steps", index, key]);
        return line === undefined
          ? { file: "task.toml", line: lineOf([key]) ?? 1, message }
          : { file: "task.toml", line, message: message.replace(`[${key}]`, `[steps.${key}]`) };
      }),
    );
  });
}
