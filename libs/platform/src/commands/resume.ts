import { existsSync } from "node:fs";
import { join } from "node:path";
import { JobSecrets, configForPath, settle } from "@benchgate/job-file";
import { tokens } from "@benchgate/registry";
import { Jobs, type VariableOptions } from "@benchgate/runner";
import { readManifest } from "@benchgate/store";
import { usageError, existingPath, type RunOutput } from "@benchgate/task";
import type { Container } from "inversify";
import { withCall, type CallOptions, type FleetCallOptions } from "../container/call.js";
import { withVariables } from "../container/compose.js";
import { withPluginsOfJob } from "../container/configured.js";

/** Of the configuration, only `budget`, `prices` and `capacity` are read again. The rest is the job's own. */
export interface ResumeOptions extends CallOptions, FleetCallOptions, VariableOptions {
  jobDir: string;
  concurrency?: number;
  /** Only the job's own provider. Naming `local` accepts it for other people's tasks. */
  sandbox?: string;
  /** Also runs the trials that ended in an error of the task's. */
  taskErrors?: boolean;
}

export async function resume(instance: Container, options: ResumeOptions): Promise<RunOutput> {
  const container = await withPluginsOfJob(instance, options, options.jobDir);
  const [cwd, registry] = [container.get(tokens.cwd), container.get(tokens.registry)];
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
  const { budget, prices, capacity } = read?.config ?? stored.config;
  const config = settle({ ...stored.config, budget, prices, capacity }, options, registry);
  const request = { ...stored, config, configFile: read?.file ?? stored.configFile };
  // The secrets that the configuration's options spell out need no export.
  const secrets = new JobSecrets(container.get(tokens.services).env);
  if (read) secrets.hideOptions(read.config);
  const resumption = { jobDir, earlier, request, taskErrors: options.taskErrors };
  return withCall(
    withVariables(container, secrets.unset),
    { ...earlier.fleet, ...options },
    (call, control) => call.get(Jobs).resume(resumption, control),
  );
}

function noJob(dir: string, given: string): Error {
  const advice = existsSync(join(dir, "config.json"))
    ? "Harbor or a gate wrote it. Resume Harbor's jobs with Harbor, and run a gate again: it reuses what it finished."
    : "Name a folder under the jobs folder. If the job was killed as it started, run it again.";
  return usageError("bad-job", `${given} holds no job that can be resumed. ${advice}`);
}
