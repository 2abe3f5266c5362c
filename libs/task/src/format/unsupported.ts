import { quote, type KeyPath } from "../values/keys.js";
import type { Report } from "../findings/rules.js";
import type { Config } from "./schema.js";
import { VERIFIER_TIMEOUT_SEC } from "./settings.js";

/** Files that would change a score if they were passed over. */
export const UNSUPPORTED_FILES: Readonly<Record<string, string>> = {
  "trajectory.json": "earlier conversations for the agent",
};

/** Files that look as if they did something, and do nothing in Harbor either. */
export const IDLE_FILES: Readonly<Record<string, string>> = {
  "environment/docker-compose.yml": "Only docker-compose.yaml names a Compose environment.",
  ".harborignore": "It works only inside tests/ and solution/. Move it there.",
  "environment/.harborignore": "Use .dockerignore to keep files out of the image.",
  ".dockerignore": "The build reads it only from environment/. Move it there.",
};

export function refusal(feature: string): string {
  return `cannot be honoured: benchgate does not support ${feature}, and a score without that could be wrong. Remove it, or run this task with Harbor.`;
}

export function reportUnsupportedKeys(config: Config, report: Report): void {
  const { environment, verifier } = config;
  const idle = (when: boolean, path: KeyPath, reason: string): void => {
    if (when) report("no-effect", path, `has no effect ${reason}. Remove it.`);
  };

  const refuseMachines = (table: Config["environment"] | undefined, path: KeyPath): void => {
    if (table?.os === "windows") report("unsupported", [...path, "os"], refusal("Windows sandboxes"));
    if (table?.gpus) report("unsupported", [...path, "gpus"], refusal("GPUs"));
    if (table?.tpu !== undefined) report("unsupported", [...path, "tpu"], refusal("TPUs"));
  };

  refuseMachines(environment, ["environment"]);
  const scopes = [
    { at: [], tables: config },
    ...config.steps.map((tables, index) => ({ at: ["steps", index], tables })),
  ];
  for (const { at, tables } of scopes) {
    refuseMachines(tables.verifier.environment, [...at, "verifier", "environment"]);
    for (const phase of ["agent", "verifier"] as const) {
      if (tables[phase].allowed_hosts?.length === 0 && tables[phase].network_mode === undefined) {
        report(
          "invalid-value",
          [...at, phase, "allowed_hosts"],
          'needs network_mode = "allowlist". Add that, or remove it.',
        );
      }
    }
    for (const [index, { service, source }] of tables.artifacts.entries()) {
      if (service !== "main" && !source.startsWith("/"))
        report(
          "invalid-value",
          [...at, "artifacts", index, "source"],
          "must be an absolute path in a side service.",
        );
    }
  }

  const untimed = config.steps.find((step) => step.verifier.timeout_sec === undefined);
  if (untimed && (verifier.timeout_sec ?? VERIFIER_TIMEOUT_SEC) !== VERIFIER_TIMEOUT_SEC) {
    const message = `is not inherited, so the tests of the step ${quote(untimed.name)} get ${VERIFIER_TIMEOUT_SEC} s. Set it under [steps.verifier].`;
    report("no-effect", ["verifier", "timeout_sec"], message);
  }
  const { allow_internet, network_mode, gpus, gpu_types } = environment;
  const overruled = network_mode !== undefined && allow_internet === (network_mode !== "public");
  idle(overruled, ["environment", "allow_internet"], "beside network_mode, which says otherwise");
  idle(gpus === 0 && gpu_types.length > 0, ["environment", "gpu_types"], "without gpus");
  const hasStrategy = config.multi_step_reward_strategy !== undefined;
  idle(hasStrategy && config.steps.length === 0, ["multi_step_reward_strategy"], "without [[steps]]");
  idle(
    config.version !== undefined && config.schema_version !== undefined,
    ["version"],
    "beside schema_version",
  );
}
