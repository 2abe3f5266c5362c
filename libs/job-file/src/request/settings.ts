import type { Config } from "@benchgate/config";
import type { Registry } from "@benchgate/registry";
import { defaultRetry, readException, type RetryPolicy } from "@benchgate/trial";
import { settle } from "../config/settle.js";
import type { JobFile } from "../job/schema.js";

/** A job's configuration: the caller's choices over the job file's, and those over `benchgate.yaml`. */
export async function configOf(
  job: JobFile,
  read: Config,
  choices: Parameters<typeof settle>[1],
  registry: Registry,
  warn: (message: string) => void,
): Promise<Config> {
  const { type, import_path: own, kwargs = {} } = job.environment ?? {};
  const named = type === "podman" ? "docker" : (type ?? own?.replace(/^benchgate:/, ""));
  const {
    sandbox = named,
    concurrency = job.n_concurrent_trials,
    retries = job.retry?.max_retries,
  } = choices;
  const config = settle(read, { sandbox, concurrency, retries }, registry);
  if (Object.keys(kwargs).length === 0) return config;

  // Harbor's default provider is docker.
  const provider = config.sandbox === "auto" ? "docker" : config.sandbox;
  const { keep_containers: keep, ...given } = kwargs;
  if (keep) warn("environment.kwargs.keep_containers has no effect: sandboxes are always removed.");
  const merged = { ...config.options.sandboxes[provider], ...given };
  await registry.checkOptions("sandboxes", provider, merged);
  const sandboxes = { ...config.options.sandboxes, [provider]: merged };
  return { ...config, sandbox: provider, options: { ...config.options, sandboxes } };
}

export function retryOf(
  { retry = {} }: JobFile,
  config: Config,
  warn: (message: string) => void,
): RetryPolicy {
  const usual = defaultRetry(config);
  const { include_exceptions: include, exclude_exceptions: exclude } = retry;
  const shadowed =
    exclude === undefined ? (include ?? []).filter((type) => readException(type).blame === "agent") : [];
  if (shadowed.length > 0)
    warn(
      `retry.include_exceptions has no effect on ${shadowed.join(", ")}: such trials are scored. As in Harbor, set retry.exclude_exceptions too.`,
    );
  return {
    retries: usual.retries,
    minWaitSec: retry.min_wait_sec ?? usual.minWaitSec,
    maxWaitSec: retry.max_wait_sec ?? usual.maxWaitSec,
    waitMultiplier: retry.wait_multiplier ?? usual.waitMultiplier,
    ...(include && include.length > 0 && { include }),
    ...(exclude !== undefined && { exclude: exclude ?? [] }),
  };
}
