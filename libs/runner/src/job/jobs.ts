import { join, relative, sep } from "node:path";
import type { Registry, Services } from "@benchgate/registry";
import {
  LEDGER_FILE,
  holdingJob,
  makeJobDir,
  namedJobDir,
  requireUnused,
  readManifest,
  writeManifest,
  type OpenStore,
  type Manifest,
  type JobRequest,
  type Tags,
} from "@benchgate/store";
import {
  configurationOf,
  messageOf,
  readTask,
  SCHEMA_VERSION,
  summarize,
  usageError,
  type RunOutput,
  type Trial,
} from "@benchgate/task";
import { defaultRetry, type Executor, type TrialSpec } from "@benchgate/trial";
import pLimit from "p-limit";
import type { CallControl } from "../control.js";
import { TASKS_READ_AT_ONCE, planTrials, toJobTask, type JobTask } from "../plan/plan.js";
import { NO_LOCAL_FOR_FOREIGN } from "../run/choose-sandbox.js";
import type { Run, Runs } from "../run/runs.js";
import type { Batch } from "../run/trials.js";
import type { Fleet } from "../schedule/fleet.js";
import { refuseChanges, requireUnchanged } from "./changes.js";
import { copyRootOf } from "./git-copies.js";
import { headlinesOf } from "./headlines.js";
import { outsideChanges, type OutsideReader } from "./outside.js";
import { requireStandIns, withServerSecrets } from "./stand-ins.js";
import { JobTags } from "./tags.js";
import { noteUnfinished } from "./unfinished.js";
import { grantChanges, type VariableAccess, type VariableGrant } from "./variable-access.js";
import { versionChanges } from "./versions.js";

/** A later start of a job. */
export interface Resumption {
  jobDir: string;
  earlier: Manifest;
  /** The job as it is asked for now. Only what no score depends on may differ from the earlier one. */
  request: JobRequest;
  /** Whether trials that ended in an error of the task's run again too. */
  taskErrors?: boolean;
}

/** A start of a job that has passed its checks. */
interface Start {
  jobDir: string;
  manifest: Manifest;
  tasks: readonly JobTask[];
  grant: VariableGrant;
  run: Run;
  tags: JobTags;
  earlier?: Batch["earlier"];
}

export interface JobControl extends CallControl {
  /** Wraps this machine's executor, for this job alone. */
  around?: Batch["around"];
}

/** Starts and resumes jobs. */
export class Jobs {
  constructor(
    private readonly runs: Runs,
    private readonly openStore: OpenStore,
    private readonly variables: VariableAccess,
    private readonly outside: OutsideReader,
    private readonly registry: Registry,
    private readonly services: Services,
    private readonly executor: Executor,
    private readonly fleet: Fleet | null,
  ) {}

  /** Runs every agent on every task. As in Harbor, a job of that name goes on. It rejects only if the job cannot start. */
  async run(request: JobRequest, control: JobControl): Promise<RunOutput> {
    const { jobsDir, jobName, submission, config } = request;
    if (jobName !== undefined && submission === undefined) {
      const jobDir = namedJobDir(jobsDir, jobName);
      const earlier = await readManifest(jobDir);
      if (earlier) return this.resume({ jobDir, earlier, request }, control);
    }
    const tasks = await readTasks(request);
    const grant = await this.variables.grant(tasks, request, control);
    const variables = this.variables.require(tasks, request, grant, control);
    return this.runs.with(control, async (run) => {
      const sandbox = await run.prepare(config, hasForeign(tasks));
      const jobDir = await makeJobDir(jobsDir, jobName);
      await requireUnused(jobDir);
      return holdingJob(jobDir, this.services.locks, async () => {
        await requireUnused(jobDir);
        const digests = Object.fromEntries(tasks.map(({ reading, digest }) => [reading.dir, digest]));
        const manifest = {
          runId: run.id,
          startedAt: new Date().toISOString(),
          sandbox,
          request: { ...request, allowedVariables: grant.allowed },
          withheld: grant.withheld,
          digests,
          outside: await this.outside.read(run.id, request, variables),
          tags: {},
          fleet: this.fleet?.address,
        };
        await writeManifest(jobDir, manifest);
        const tags = this.#tagsOf(jobDir, manifest, control);
        return this.#carryOut({ jobDir, manifest, tasks, grant, run, tags }, control);
      });
    });
  }

  /** Runs the trials of a job that have no result, or that failed on our side. */
  resume(resumption: Resumption, control: JobControl): Promise<RunOutput> {
    const { jobDir, earlier, taskErrors = false } = resumption;
    // Trial ids follow from the tasks' paths, so those stay as they were.
    const request = { ...resumption.request, cwd: earlier.request.cwd };
    const stands = ({ error }: Trial): boolean => !error || (error.owner === "task" && !taskErrors);
    return holdingJob(jobDir, this.services.locks, async () => {
      if (earlier.fleet && !this.fleet) {
        const message = `The job ${jobDir} runs on workers, which may have results and spending of it. Use benchgate resume, or give --temporal and --store again.`;
        throw usageError("job-changed", message);
      }
      const tasks = await readTasks(request);
      await requireUnchanged(jobDir, earlier, request, tasks, this.services.env);
      requireStandIns(request, earlier.sandbox, this.services.env);
      if (hasForeign(tasks) && earlier.sandbox === "local" && request.config.sandbox === "auto")
        throw usageError(
          "no-sandbox",
          `The job ${jobDir} began on local, which nobody chose. ${NO_LOCAL_FOR_FOREIGN}`,
        );
      const grant = await this.variables.grant(tasks, request, control);
      const variables = this.variables.require(tasks, request, grant, control);
      const work = async (run: Run): Promise<RunOutput> => {
        await run.prepare({ ...request.config, sandbox: earlier.sandbox });
        const now = await this.outside.read(run.id, request, variables, earlier.outside);
        // What cannot be told now, such as the endpoint of a key that is not set, stays as it was.
        const outside = { ...now, endpoints: { ...earlier.outside.endpoints, ...now.endpoints } };
        const manifest = {
          ...earlier,
          request: { ...request, allowedVariables: grant.allowed },
          withheld: grant.withheld,
          outside,
          fleet: this.fleet?.address,
        };
        const tags = this.#tagsOf(jobDir, manifest, control);
        const accept = async (ended: readonly Trial[], toRun: readonly TrialSpec[]): Promise<void> => {
          const scored = ended.filter(({ status }) => status === "scored");
          // With no score yet there is nothing to mix, so a wrong variable, endpoint or image can be mended.
          if (scored.length === 0) tags.forget();
          else
            refuseChanges(jobDir, [
              ...grantChanges(earlier, grant, this.services.env),
              ...outsideChanges(earlier.outside, outside, scored),
              ...(await versionChanges(scored, toRun, [earlier.outside, outside], this.registry)),
              ...(this.fleet ? [] : await tags.moved(toRun)),
            ]);
          await writeManifest(jobDir, { ...manifest, tags: tags.kept });
        };
        const start = { jobDir, manifest, tasks, grant, run, tags, earlier: { stands, accept } };
        return this.#carryOut(start, control);
      };
      return this.runs.with(control, work, earlier.runId);
    });
  }

  async #carryOut(start: Start, control: JobControl): Promise<RunOutput> {
    const { jobDir, manifest, tasks, grant, run, tags, earlier } = start;
    const { request, sandbox, startedAt } = manifest;
    const { config, repositoryRoot, submission, retry = defaultRetry(config) } = request;
    const settings = {
      runId: run.id,
      scratchDir: run.scratchDir,
      ledger: join(jobDir, LEDGER_FILE),
      config,
      repositoryRoot,
      variables: "all" as const,
    };
    const store = this.openStore({ dir: jobDir, settings, sandbox, startedAt, request });
    const foreignSettings = { ...settings, foreign: true, variables: grant.visible };
    const agents = request.agents.map((choice) => withServerSecrets(choice, this.services.env));
    const specs = planTrials({ ...request, agents, tasks, sandbox, settings, foreignSettings });
    if (submission !== undefined) for (const spec of specs) spec.submission = submission;
    const noteFinished = await noteUnfinished(this.services.home, jobDir, manifest);
    const around = (executor: Executor): Executor => tags.watching(control.around?.(executor) ?? executor);
    const trials = await run.trials.run(specs, { store, config, sandbox, retry, earlier, tags, around });
    if (trials.every(({ error }) => !error || error.owner === "task")) await noteFinished();
    const notice = (message: string): void => control.onEvent({ type: "notice", message });
    await store
      .close(control.signal.aborted)
      .catch((error: unknown) => notice(`The job's result.json could not be written: ${messageOf(error)}`));
    if (submission === undefined && trials.some(({ error }) => error?.owner === "infrastructure"))
      notice(`To run what is left: benchgate resume ${displayPath(request.cwd, jobDir)}`);
    const headlines = await headlinesOf(trials, tasks, config, this.registry);
    return {
      schemaVersion: SCHEMA_VERSION,
      configuration: configurationOf(request.configFile),
      jobDir,
      trials,
      summaries: summarize(trials),
      headlines,
    };
  }

  #tagsOf(jobDir: string, manifest: Manifest, { signal }: CallControl): JobTags {
    const save = (tags: Tags): Promise<void> => writeManifest(jobDir, { ...manifest, tags });
    return new JobTags(manifest.tags, save, this.executor, signal);
  }
}

function readTasks({ tasks, cwd, jobsDir }: JobRequest): Promise<JobTask[]> {
  return pLimit(TASKS_READ_AT_ONCE).map(tasks, async ({ dir, dataset, foreign }) => ({
    ...(await toJobTask(displayPath(cwd, dir), await readTask(dir), [jobsDir])),
    dataset,
    // Stored jobs may lack the mark.
    foreign: foreign ?? copyRootOf(dir) !== null,
  }));
}

function hasForeign(tasks: readonly JobTask[]): boolean {
  return tasks.some(({ foreign }) => foreign);
}

/** Relative to the current folder for a task under it, and absolute for any other. */
export function displayPath(cwd: string, dir: string): string {
  const path = relative(cwd, dir);
  return path.split(sep)[0] === ".." ? dir : path || ".";
}
