import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { gateRequestSchema } from "@benchgate/github";
import { codeOf, gateOutputSchema, messageOf } from "@benchgate/task";
import { z } from "zod";
import type { ActionHost } from "./host.js";

const stateSchema = z.object({
  request: gateRequestSchema,
  checkId: z.int().nullable(),
  result: gateOutputSchema,
});

/** What is to be posted if this process is killed now. */
export type State = z.infer<typeof stateSchema>;

// action.yml names a new file for each use of the Action. Its last step posts whatever is left there.

export function saveState({ env, warn }: ActionHost, state: State): void {
  const file = env.BENCHGATE_ACTION_STATE;
  if (!file) return;
  try {
    // Synchronous, so that saves cannot overtake each other.
    writeFileSync(`${file}.new`, JSON.stringify(state));
    renameSync(`${file}.new`, file);
  } catch (error) {
    warn(`If this step is killed, its comment will stay unfinished: ${messageOf(error)}`);
  }
}

export function loadState({ env }: ActionHost): State | undefined {
  try {
    return stateSchema.parse(JSON.parse(readFileSync(env.BENCHGATE_ACTION_STATE ?? "", "utf8")));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

export function clearState({ env }: ActionHost): void {
  if (env.BENCHGATE_ACTION_STATE) rmSync(env.BENCHGATE_ACTION_STATE, { force: true });
}
