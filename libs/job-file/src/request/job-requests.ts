import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { wholeNumber } from "@benchgate/config";
import type { Registry, Services } from "@benchgate/registry";
import type { CallControl, Fleet } from "@benchgate/runner";
import type { JobRequest } from "@benchgate/store";
import { existingPath, resolvePath, usageError, type EventListener, type Variables } from "@benchgate/task";
import { configForPath } from "../config/load.js";
import type { Datasets } from "../datasets/datasets.js";
import { warningsOf } from "../job/checks.js";
import { readJobFile } from "../job/load.js";
import { expandHome, localTaskPath } from "../job/paths.js";
import type { JobFile } from "../job/schema.js";
import { adjustmentsOf } from "./adjustments.js";
import { AgentReader } from "./agents.js";
import { JobSecrets } from "./secrets.js";
import { configOf, retryOf } from "./settings.js";
import type { JobTrust, TrustCall } from "./trust.js";

/** The options of `run` that say what the job is. */
export interface JobOptions {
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

/** A job whose tasks are yet to be found. Finding them may take the secrets that the job spells out. */
export interface PreparedJob {
  file: JobFile;
  request: Omit<JobRequest, "tasks">;
  /** The job's secrets, as variables for its trials and for its gateway. */
  trialEnv: Variables;
  gatewayEnv: Variables;
  /** The caller's listener. In a `quiet` job it gets only notices. */
  onEvent: EventListener;
}

/** Turns a job file and the options of `run` into the request that the runner takes. */
export class JobRequests {
  constructor(
    private readonly datasets: Datasets,
    private readonly trust: JobTrust,
    private readonly registry: Registry,
    private readonly services: Services,
    private readonly fleet: Fleet | null,
    private readonly cwd: string,
  ) {}

  /** Reads and checks the job and its configuration. It fetches and converts nothing. */
  async prepare(
    options: JobOptions & TrustCall & { config?: string; onEvent?: EventListener },
  ): Promise<PreparedJob> {
    const { cwd, registry } = this;
    const job = await readJob(options, cwd);
    if (options.job !== undefined) await this.trust.requireJob(resolve(cwd, options.job), options);
    const onEvent: EventListener = (event) => {
      if (!job.quiet || event.type === "notice") options.onEvent?.(event);
    };
    const warn = (message: string): void => onEvent({ type: "notice", message });
    warningsOf(job).forEach(warn);

    const first = firstLocalPath(job, cwd);
    const { config: read, repositoryRoot, file } = await configForPath(first, options.config, cwd);
    // A job file may lead to another configuration than the one that the call's plugins came from.
    if (file !== undefined && options.config === undefined && first !== resolve(cwd, options.path ?? ".")) {
      const used = { file, config: { ...read, plugins: [] }, root: repositoryRoot, named: false };
      await this.trust.requireConfig(used, options);
    }
    const config = await configOf(job, read, options, registry, warn);
    const secrets = new JobSecrets(this.services.env);
    // The options' secrets are hidden first, so that their variables get the names that resume gives them.
    const stored = secrets.hideOptions(config);
    const { agents, credentials } = await new AgentReader(config, registry, secrets, warn).read(job);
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
    // A key that enters the sandbox has to be known to the trial, which takes it out of the logs.
    const trialEnv = { ...secrets.variables, ...(config.passCredentials && credentials) };
    return { file: job, request, trialEnv, gatewayEnv: credentials, onEvent };
  }

  /** Finds, fetches and converts the job's tasks. `trust` takes a checkout as the user's own. */
  async complete(job: PreparedJob, trust: boolean | undefined, control: CallControl): Promise<JobRequest> {
    const secrets = Object.keys({ ...job.trialEnv, ...job.gatewayEnv }).join(", ");
    if (secrets && this.fleet) {
      const message = `The job spells out secrets (${secrets}), which are never sent to workers. Set them there, and write \${NAME} in the job.`;
      throw usageError("bad-config", message);
    }
    if (secrets) {
      const message = `The job's secrets are not stored. To resume it, run the same command with its --job-name, or export: ${secrets}.`;
      control.onEvent({ type: "notice", message });
    }
    const found = await this.datasets.tasksOf(job.file, job.request.config, control);
    return { ...job.request, tasks: await this.trust.markForeign(found, trust, control) };
  }
}

async function readJob(options: JobOptions, cwd: string): Promise<JobFile> {
  const { job: file, path } = options;
  if (path !== undefined) resolvePath(cwd, path, "The task path");
  const bytes =
    file === undefined
      ? Buffer.from("{}")
      : await readFile(await existingPath(cwd, file, "The job file", "file"));
  const job = await readJobFile(bytes, file, options);
  if (job.datasets.length + job.tasks.length > 0) return job;
  throw usageError(
    "bad-argument",
    "Name the tasks with -p PATH, or with -c and a job file that has datasets or tasks. --config names a benchgate.yaml.",
  );
}

/** The path that decides which `benchgate.yaml` applies to a job. */
function firstLocalPath({ datasets, tasks }: JobFile, cwd: string): string {
  const local = [...datasets.filter(({ repo }) => !repo), ...tasks.filter((task) => !task.git_url)];
  return localTaskPath(cwd, local.find(({ path }) => path)?.path ?? ".");
}
