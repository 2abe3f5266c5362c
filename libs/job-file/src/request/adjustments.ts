import { readFile } from "node:fs/promises";
import type { Adjustments } from "@benchgate/store";
import { canonicalHost, decodeText, existingPath, maskSecretsIn, type Limits } from "@benchgate/task";
import { expandHome } from "../job/paths.js";
import type { JobFile } from "../job/schema.js";
import type { JobSecrets } from "./secrets.js";

/** What a job file changes in every task. */
export async function adjustmentsOf(job: JobFile, cwd: string, secrets: JobSecrets): Promise<Adjustments> {
  const { environment = {}, verifier = {}, timeout_multiplier: general } = job;
  const env = Array.isArray(environment.env) ? undefined : environment.env;
  const files: string[] = [];
  for (const path of job.extra_instruction_paths ?? []) {
    const file = await existingPath(cwd, expandHome(path), "The extra instruction", "file");
    files.push(decodeText(await readFile(file)));
  }
  const limit = (value: number | null | undefined, policy?: string): number | null | undefined =>
    policy === "ignore" || value === 0 ? null : (value ?? undefined);
  const limits: Partial<Limits> = {
    cpus: limit(environment.override_cpus, environment.cpu_enforcement_policy),
    memoryMb: limit(environment.override_memory_mb, environment.memory_enforcement_policy),
    storageMb: limit(environment.override_storage_mb),
  };
  const instructions = [...files, ...(job.extra_instructions ?? [])];
  return whatIsSet({
    agentMultiplier: job.agent_timeout_multiplier ?? general,
    verifierMultiplier: job.verifier_timeout_multiplier ?? general,
    buildMultiplier: job.environment_build_timeout_multiplier ?? general,
    verifierTimeoutSec: verifier.override_timeout_sec,
    verifierMaxSec: verifier.max_timeout_sec,
    limits: Object.fromEntries(
      Object.entries<number | null | undefined>(limits).filter(([, value]) => value !== undefined),
    ),
    forceBuild: environment.force_build,
    env: secrets.hide("environment.env", env),
    verifierEnv: secrets.hide("verifier.env", verifier.env),
    environmentHosts: hostsOf(environment.extra_allowed_hosts),
    verifierHosts: hostsOf(verifier.extra_allowed_hosts),
    artifacts: job.artifacts
      ?.map((artifact) => (typeof artifact === "string" ? { source: artifact } : artifact))
      .map(({ source, destination, exclude = [], service }) => ({
        source,
        destination: destination === "" ? null : (destination ?? null),
        exclude,
        ...(service && service !== "main" && { service }),
      })),
    instructions,
    metrics: job.metrics?.flatMap(({ type }) => (type === "uv-script" ? [] : type)),
    record: whatIsSet({
      timeout_multiplier: general,
      agent_timeout_multiplier: job.agent_timeout_multiplier,
      verifier_timeout_multiplier: job.verifier_timeout_multiplier,
      agent_setup_timeout_multiplier: job.agent_setup_timeout_multiplier,
      environment_build_timeout_multiplier: job.environment_build_timeout_multiplier,
      environment: whatIsSet({
        ...environment,
        type: null,
        import_path: null,
        kwargs: maskSecretsIn(environment.kwargs),
        env: secrets.mask(env),
      }),
      verifier: whatIsSet({ ...verifier, env: secrets.mask(verifier.env) }),
      artifacts: job.artifacts,
      extra_instructions: instructions,
    }),
  });
}

export function hostsOf(written: readonly string[] = []): string[] {
  return written.flatMap((host) => canonicalHost(host) ?? []);
}

/** Without the keys whose value is null, false, 0 or empty: in a job file, those set nothing. */
export function whatIsSet<T extends object>(keys: T): { [K in keyof T]?: NonNullable<T[K]> } {
  const entries = Object.entries<unknown>(keys as Record<string, unknown>).filter(
    ([, value]) => value && (typeof value !== "object" || Object.keys(value).length > 0),
  );
  return Object.fromEntries(entries) as { [K in keyof T]?: NonNullable<T[K]> };
}
