import { join, posix } from "node:path";
import type { Finding } from "../results/finding.js";
import type { ComposeFile, EnvironmentSettings } from "../model/task.js";

export const MAIN_IMAGE = "benchgate-main";
/** Stands for the host's side of `/logs`, which Harbor mounts and we do not. */
export const HOST_LOGS = "/benchgate/host";

const LOG_FOLDERS = {
  AGENT_LOGS: "/logs/agent",
  VERIFIER_LOGS: "/logs/verifier",
  ARTIFACTS: "/logs/artifacts",
};

/** What Harbor sets for a Compose file. `CPUS` and `MEMORY` are empty without a limit. */
export function harborVariables(
  dir: string,
  file: string,
  { dockerImage, limits }: Pick<EnvironmentSettings, "dockerImage" | "limits">,
): Record<string, string> {
  const logs = Object.entries(LOG_FOLDERS).flatMap(([name, path]): [string, string][] => [
    [`ENV_${name}_PATH`, path],
    [`HOST_${name}_PATH`, HOST_LOGS + path],
  ]);
  return {
    MAIN_IMAGE_NAME: MAIN_IMAGE,
    PREBUILT_IMAGE_NAME: dockerImage ?? "",
    CONTEXT_DIR: join(dir, posix.dirname(file)),
    CPUS: String(limits.cpus ?? ""),
    MEMORY: limits.memoryMb === null ? "" : `${limits.memoryMb}M`,
    ...Object.fromEntries(logs),
  };
}

/** What a gate refuses in a Compose file, given the host's variables that it allows. */
export function composeRefusals({ ownOnly, variables }: ComposeFile, allowed: readonly string[]): Finding[] {
  const reads = variables.filter(({ name, need }) => need !== "optional" && !allowed.includes(name));
  return [
    ...ownOnly,
    ...reads.map(({ name, file, line }): Finding => ({
      rule: "variable-not-allowed",
      severity: "error",
      message: `${name} is a variable of the host. Give it a value or a default, or ask a maintainer to list it under gate.variables in benchgate.yaml.`,
      file,
      line,
    })),
  ];
}
