import type { EnvironmentSettings } from "../model/task.js";
import type { ComposeReading } from "./load.js";
import type { ComposeScope } from "./reader.js";
import { harborVariables } from "./variables.js";
import { resolveVariables, templateNames } from "../model/variables.js";

export type { ComposeReading, ComposeScope };
export { withBuildOptions } from "./dockerfile.js";
export type * from "../model/compose.js";
export { composeRefusals } from "./variables.js";

/**
 * Reads a Compose file of a task. `host` holds the variables that the run may see, and is null before a run.
 * It reads no file outside the task, and rejects only if the file itself is refused.
 */
export async function readCompose(
  dir: string,
  file: string,
  environment: Pick<EnvironmentSettings, "dockerImage" | "limits" | "env">,
  host: ComposeScope["host"],
): Promise<ComposeReading> {
  const ofTask = Object.entries(environment.env).map(([name, value]): [string, string | undefined] => {
    const isKnown = host !== null || templateNames({ value }).every(({ hasDefault }) => hasDefault);
    return [name, isKnown ? resolveVariables({ [name]: value }, host ?? {})[name] : undefined];
  });
  const own = { ...Object.fromEntries(ofTask), ...harborVariables(dir, file, environment) };
  const { load } = await import("./load.js");
  return load(dir, file, { own, host });
}
