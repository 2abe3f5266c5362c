import { wholeNumber, type Config } from "@benchgate/config";
import { requireKnownRules } from "@benchgate/lint";
import type { Kind, Registry } from "@benchgate/registry";
import { usageError } from "@benchgate/task";
import { CONFIG_FILE } from "./load.js";

/** Applies the caller's choices over the file's, and refuses a name that no plugin has. */
export function settle(
  config: Config,
  choices: Partial<Pick<Config, "sandbox" | "concurrency" | "retries">>,
  registry: Registry,
): Config {
  const { sandbox = config.sandbox, concurrency = config.concurrency, retries = config.retries } = choices;
  requirePlugins(config, registry);
  requireKnownRules(config, registry);
  const settled = {
    ...config,
    sandbox: sandbox.trim().toLowerCase() === "auto" ? "auto" : registry.canonicalName("sandboxes", sandbox),
    concurrency: wholeNumber("concurrency", concurrency, 1),
    retries: wholeNumber("retries", retries, 0),
    verifier: registry.canonicalName("verifiers", config.verifier),
    gate: { ...config.gate, baseline: registry.canonicalName("agents", config.gate.baseline) },
    options: { ...config.options },
  };
  for (const kind of Object.keys(config.options) as Kind[]) {
    const entries = Object.entries(config.options[kind]);
    settled.options[kind] = Object.fromEntries(
      entries.map(([name, set]) => [registry.canonicalName(kind, name), set]),
    );
  }
  return settled;
}

/** Only the configuration of a path that the caller names may load plugins, never one that a job file leads to. */
function requirePlugins({ plugins }: Config, registry: Registry): void {
  const missing = plugins.filter((source) => !registry.hasSource(source));
  if (missing.length === 0) return;
  throw usageError(
    "bad-config",
    `The tasks' ${CONFIG_FILE} lists plugins that are not loaded: ${missing.join(", ")}. They run on the host. If you trust them, name that file with --config.`,
  );
}
