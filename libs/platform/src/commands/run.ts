import { JobRequests, type JobOptions } from "@benchgate/job-file";
import { Jobs, type VariableOptions } from "@benchgate/runner";
import type { RunOutput } from "@benchgate/task";
import type { Container } from "inversify";
import { withCall, type CallOptions, type FleetCallOptions } from "../container/call.js";
import { withVariables } from "../container/compose.js";
import { withPluginsOfPaths } from "../container/configured.js";

/** Give `path`, `job` or `overrides`. Every other option wins over the job file. */
export interface RunOptions extends JobOptions, CallOptions, FleetCallOptions, VariableOptions {}

export async function run(instance: Container, options: RunOptions): Promise<RunOutput> {
  const container = await withPluginsOfPaths(instance, options, [options.path ?? "."], true);
  const job = await container.get(JobRequests).prepare(options);
  const withSecrets = withVariables(container, job.trialEnv, job.gatewayEnv);
  return withCall(withSecrets, { ...options, onEvent: job.onEvent }, async (call, control) => {
    const request = await call.get(JobRequests).complete(job, options.trust, control);
    return call.get(Jobs).run(request, control);
  });
}
