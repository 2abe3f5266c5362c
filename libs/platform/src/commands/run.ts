import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { wholeNumber, type Config } from "@benchgate/config";
import {
  agentsOf,
  parseJobFile,
  warningsOf,
  JobSecrets,
  adjustmentsOf,
  retryOf,
  configForPath,
  settle,
  Datasets,
  expandHome,
  type JobFile,
} from "@benchgate/job-file";
import { tokens, type Registry } from "@benchgate/registry";
import { Jobs, runnerTokens, type VariableOptions } from "@benchgate/runner";
import { usageError, existingPath, resolvePath, type EventListener, type RunOutput } from "@benchgate/task";
import { Trust } from "@benchgate/trust";
import type { Container } from "inversify";
import { withCall, type CallOptions, type FleetCallOptions } from "../container/call.js";
import { withVariables } from "../container/compose.js";
import { withPluginsOfPaths } from "../container/configured.js";

/** Give `path`, `job` or `overrides`. Every other option wins over the job file. */
export interface RunOptions extends CallOptions, FleetCallOptions, VariableOptions {
  /** A task, or a folder of tasks. */
  path?: string;
  /** A job file. */
  job?: string;
  /** `KEY=VALUE` changes to the job file, made after `path`, `agent` and `models`. They need no file. */
  overrides?: readonly string[];
  /** In place of the job file's agents. The default is `oracle`. */
  agent?: string;
  /** The agent runs once with each. */
  models?: readonly string[];
  attempts?: number;
  concurrency?: number;
  retries?: number;
  sandbox?: string;
  /** The default is `jobs`. */
  jobsDir?: string;
  /** The default is the time of the start. */
  jobName?: string;
}

export async function run(instance: Container, options: RunOptions): Promise<RunOutput> {
  const container = await withPluginsOfPaths(instance, options, [options.path ?? "."], true);
  const [cwd, registry] = [container.get(tokens.cwd), container.get(tokens.registry)];
  const [services, trust] = [container.get(tokens.services), container.get(Trust)];
  const job = await jobOf(options, cwd);
  if (options.job !== undefined) await trust.requireJob(resolve(cwd, options.job), options);
  const onEvent: EventListener = (event) => {
    if (!job.quiet || event.type === "notice") options.onEvent?.(event);
  };
  const warn = (message: string): void => onEvent({ type: "notice", message });
  warningsOf(job).forEach(warn);

  const local = [...job.datasets.filter(({ repo }) => !repo), ...job.tasks.filter((task) => !task.git_url)];
  const first = resolvePath(cwd, expandHome(local.find(({ path }) => path)?.path ?? "."), "The task path");
  const { config: read, repositoryRoot, file } = await configForPath(first, options.config, cwd);
  // A job file may lead to another configuration than the one that the call's plugins came from.
  if (file !== undefined && options.config === undefined && first !== resolve(cwd, options.path ?? "."))
    await trust.requireConfig(
      { file, config: { ...read, plugins: [] }, root: repositoryRoot, named: false },
      options,
    );
  const config = await configOf(job, read, options, registry, warn);
  const secrets = new JobSecrets(services.env);
  // First, so that its variables get the names that resume gives them.
  const stored = secrets.hideOptions(config);
  const { agents, credentials } = await agentsOf(job, {
    config,
    registry,
    host: services.env,
    secrets,
    warn,
  });
  const request = {
    agents,
    attempts: wholeNumber("attempts", options.attempts ?? job.n_attempts ?? 1, 1),
    adjustments: await adjustmentsOf(job, cwd, secrets),
    retry: retryOf(job, config, warn),
    jobsDir: resolvePath(cwd, options.jobsDir ?? expandHome(job.jobs_dir ?? "jobs"), "The jobs folder"),
    jobName: options.jobName ?? job.job_name,
    cwd,
    repositoryRoot,
    config: stored,
    configFile: file,
  };
  const unstored = Object.keys({ ...secrets.variables, ...credentials }).join(", ");
  // A key that enters the sandbox has to be known to the trial, which takes it out of the logs.
  const ofTrials = { ...secrets.variables, ...(config.passCredentials && credentials) };
  return withCall(
    withVariables(container, ofTrials, credentials),
    { ...options, onEvent },
    async (call, control) => {
      if (unstored && call.get(runnerTokens.fleet))
        throw usageError(
          "bad-config",
          `The job spells out secrets (${unstored}), which are never sent to workers. Set them there, and write \${NAME} in the job.`,
        );
      if (unstored)
        warn(
          `The job's secrets are not stored. To resume it, run the same command with its --job-name, or export: ${unstored}.`,
        );
      const found = await call.get(Datasets).tasksOf(job, stored, control);
      return call
        .get(Jobs)
        .run(
          { ...request, tasks: await call.get(Trust).markForeign(found, options.trust, control) },
          control,
        );
    },
  );
}

async function jobOf(options: RunOptions, cwd: string): Promise<JobFile> {
  const { job: file, path } = options;
  if (path !== undefined) resolvePath(cwd, path, "The task path");
  const bytes =
    file === undefined
      ? Buffer.from("{}")
      : await readFile(await existingPath(cwd, file, "The job file", "file"));
  const job = parseJobFile(bytes, file, options);
  if (job.datasets.length + job.tasks.length > 0) return job;
  throw usageError(
    "bad-argument",
    "Name the tasks with -p PATH, or with -c and a job file that has datasets or tasks. --config names a benchgate.yaml.",
  );
}

async function configOf(
  job: JobFile,
  read: Config,
  options: RunOptions,
  registry: Registry,
  warn: (message: string) => void,
): Promise<Config> {
  const { type, import_path: own, kwargs = {} } = job.environment ?? {};
  const named = type === "podman" ? "docker" : (type ?? own?.replace(/^benchgate:/, ""));
  const {
    sandbox = named,
    concurrency = job.n_concurrent_trials,
    retries = job.retry?.max_retries,
  } = options;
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
