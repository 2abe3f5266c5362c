import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Config } from "@benchgate/config";
import { withConfiguredSecrets, configForPath, settle } from "@benchgate/job-file";
import { resumeJob, type VariableOptions } from "@benchgate/runner";
import { readManifest } from "@benchgate/store";
import { usageError, existingPath, type RunOutput } from "@benchgate/task";
import type { Platform } from "../compose.js";
import { withContext, type CallOptions, type FleetCallOptions } from "./call.js";

/** Of the configuration, only `budget`, `prices` and `capacity` are read again. The rest is the job's own. */
export interface ResumeOptions extends CallOptions, FleetCallOptions, VariableOptions {
  jobDir: string;
  concurrency?: number;
  /** Only the job's own provider. Naming `local` accepts it for other people's tasks. */
  sandbox?: string;
  /** Also runs the trials that ended in an error of the task's. */
  taskErrors?: boolean;
}

export async function resume(platform: Platform, options: ResumeOptions): Promise<RunOutput> {
  const { cwd, registry } = platform;
  const jobDir = await existingPath(cwd, options.jobDir, "The job folder");
  const earlier = await readManifest(jobDir);
  if (!earlier) throw noJob(jobDir, options.jobDir);
  const stored = earlier.request;
  for (const { agent } of stored.agents) {
    if (registry.list("agents").some(({ name }) => name === agent)) continue;
    const message = `The job's agent ${JSON.stringify(agent)} is not loaded. Give the --plugin that the job was started with.`;
    throw usageError("unknown-name", message);
  }
  // A file that is gone must not lift the budget that it set.
  const lost =
    options.config === undefined && stored.configFile !== undefined && !existsSync(stored.configFile);
  const read = lost
    ? null
    : await configForPath(stored.repositoryRoot, options.config ?? stored.configFile, cwd);
  const { budget, prices, capacity }: Config = read?.config ?? stored.config;
  const config = settle(
    { ...stored.config, budget, prices, capacity },
    { concurrency: options.concurrency, sandbox: options.sandbox },
    registry,
  );
  const request = { ...stored, config, configFile: read?.file ? resolve(cwd, read.file) : stored.configFile };
  return withContext(
    withConfiguredSecrets(platform, read?.config),
    { ...earlier.fleet, ...options },
    (context) => resumeJob({ jobDir, earlier, request, taskErrors: options.taskErrors }, context),
  );
}

function noJob(dir: string, given: string): Error {
  const advice = existsSync(join(dir, "config.json"))
    ? "Harbor or a gate wrote it. Resume Harbor's jobs with Harbor, and run a gate again: it reuses what it finished."
    : "Name a folder under the jobs folder. If the job was killed as it started, run it again.";
  return usageError("bad-job", `${given} holds no job that can be resumed. ${advice}`);
}
