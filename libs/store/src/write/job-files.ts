import { basename, dirname } from "node:path";
import { defaultRetry, type RunSettings, type TrialSpec } from "@benchgate/trial";
import type { JobRequest } from "../job/request.js";
import { agentConfig, sharedConfig, taskConfig, trialLock } from "./trial-files.js";

export interface JobFacts {
  dir: string;
  settings: RunSettings;
  sandbox: string;
  startedAt: string;
  /** A gate has none. */
  request?: JobRequest;
}

/** Harbor's `config.json` of a job. */
export function jobConfig(job: JobFacts, specs: readonly TrialSpec[]): object {
  const distinct = (describe: (spec: TrialSpec) => object): object[] => {
    const items = specs.filter(({ identity }) => identity.attempt === 1).map(describe);
    return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
  };
  return {
    job_name: basename(job.dir),
    jobs_dir: dirname(job.dir),
    n_attempts: specs.reduce((most, spec) => Math.max(most, spec.identity.attempt), 1),
    ...limitsOf(job),
    ...sharedConfig(job.sandbox, job.request?.adjustments?.record),
    metrics: job.request?.adjustments?.metrics?.map((type) => ({ type })),
    agents: distinct(agentConfig),
    tasks: distinct(taskConfig),
  };
}

/** The text of Harbor's `lock.json` of a job, in large pieces, since it lists every trial. */
export function* jobLock(job: JobFacts, specs: readonly TrialSpec[]): Generator<string> {
  const head = JSON.stringify({ schema_version: 3, created_at: job.startedAt, ...limitsOf(job) });
  let text = `${head.slice(0, -1)},"trials":[`;
  for (const [index, spec] of specs.entries()) {
    text += `${index > 0 ? "," : ""}\n${JSON.stringify(trialLock(spec))}`;
    if (text.length < 65_536) continue;
    yield text;
    text = "";
  }
  yield `${text}\n]}\n`;
}

function limitsOf({ settings: { config }, request }: JobFacts): object {
  const policy = request?.retry ?? defaultRetry(config);
  const retry = {
    max_retries: policy.retries,
    include_exceptions: policy.include,
    exclude_exceptions: policy.exclude,
    wait_multiplier: policy.waitMultiplier,
    min_wait_sec: policy.minWaitSec,
    max_wait_sec: policy.maxWaitSec,
  };
  return { n_concurrent_trials: config.concurrency, retry };
}
