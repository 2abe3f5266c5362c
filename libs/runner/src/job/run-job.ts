import { join, relative, sep } from "node:path";
import {
  JobFolder,
  LEDGER_FILE,
  holdingJob,
  makeJobDir,
  namedJobDir,
  requireUnused,
  readManifest,
  writeManifest,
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
import { defaultRetry, type TrialSpec } from "@benchgate/trial";
import pLimit from "p-limit";
import { NO_LOCAL_FOR_FOREIGN } from "../run/choose-sandbox.js";
import { withRun, type Run, type RunContext } from "../run/run.js";
import { refuseChanges, requireUnchanged } from "./changes.js";
import { copyRootOf, grantChanges, grantVariables, type VariableGrant } from "./foreign.js";
import { headlinesOf } from "./headlines.js";
import { runTrials, type JobControl } from "./job.js";
import { outsideChanges, outsideOf } from "./outside.js";
import { TASKS_READ_AT_ONCE, planTrials, toJobTask, type JobTask } from "./plan.js";
import { requireStandIns, withServerSecrets } from "./stand-ins.js";
import { JobTags } from "./tags.js";
import { noteUnfinished } from "./unfinished.js";
import { requireVariables } from "./variables.js";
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

/** Runs every agent on every task. As in Harbor, a job of that name goes on. It rejects only if the job cannot start. */
export async function runJob(request: JobRequest, context: RunContext): Promise<RunOutput> {
  const { jobsDir, jobName, submission, config } = request;
  if (jobName !== undefined && submission === undefined) {
    const jobDir = namedJobDir(jobsDir, jobName);
    const earlier = await readManifest(jobDir);
    if (earlier) return resumeJob({ jobDir, earlier, request }, context);
  }
  const tasks = await readTasks(request);
  const grant = await grantVariables(tasks, request, context);
  const variables = requireVariables(tasks, request, grant.withheld, context);
  return withRun(context, async (run) => {
    const sandbox = await run.prepare(config, hasForeign(tasks));
    const jobDir = await makeJobDir(jobsDir, jobName);
    await requireUnused(jobDir);
    return holdingJob(jobDir, context.services.locks, async () => {
      await requireUnused(jobDir);
      const digests = Object.fromEntries(tasks.map(({ reading, digest }) => [reading.dir, digest]));
      const manifest = {
        runId: run.id,
        startedAt: new Date().toISOString(),
        sandbox,
        request: { ...request, allowedVariables: grant.allowed },
        withheld: grant.withheld,
        digests,
        outside: await outsideOf(run.id, request, variables, context),
        tags: {},
        fleet: context.fleet?.address,
      };
      await writeManifest(jobDir, manifest);
      return carryOut(
        { jobDir, manifest, tasks, grant, run, tags: tagsOf(jobDir, manifest, context) },
        context,
      );
    });
  });
}

/** Runs the trials of a job that have no result, or that failed on our side. */
export function resumeJob(resumption: Resumption, context: RunContext): Promise<RunOutput> {
  const { jobDir, earlier, taskErrors = false } = resumption;
  // Trial ids follow from the tasks' paths, so those stay as they were.
  const request = { ...resumption.request, cwd: earlier.request.cwd };
  const stands = ({ error }: Trial): boolean => !error || (error.owner === "task" && !taskErrors);
  return holdingJob(jobDir, context.services.locks, async () => {
    if (earlier.fleet && !context.fleet) {
      const message = `The job ${jobDir} runs on workers, which may have results and spending of it. Use benchgate resume, or give --temporal and --store again.`;
      throw usageError("job-changed", message);
    }
    const tasks = await readTasks(request);
    await requireUnchanged(jobDir, earlier, request, tasks, context.services.env);
    requireStandIns(request, earlier.sandbox, context.services.env);
    if (hasForeign(tasks) && earlier.sandbox === "local" && request.config.sandbox === "auto")
      throw usageError(
        "no-sandbox",
        `The job ${jobDir} began on local, which nobody chose. ${NO_LOCAL_FOR_FOREIGN}`,
      );
    const grant = await grantVariables(tasks, request, context);
    const variables = requireVariables(tasks, request, grant.withheld, context);
    const work = async (run: Run): Promise<RunOutput> => {
      await run.prepare({ ...request.config, sandbox: earlier.sandbox });
      const now = await outsideOf(run.id, request, variables, context, earlier.outside);
      // What cannot be told now, such as the endpoint of a key that is not set, stays as it was.
      const outside = { ...now, endpoints: { ...earlier.outside.endpoints, ...now.endpoints } };
      const manifest = {
        ...earlier,
        request: { ...request, allowedVariables: grant.allowed },
        withheld: grant.withheld,
        outside,
        fleet: context.fleet?.address,
      };
      const tags = tagsOf(jobDir, manifest, context);
      const accept = async (ended: readonly Trial[], toRun: readonly TrialSpec[]): Promise<void> => {
        const scored = ended.filter(({ status }) => status === "scored");
        // With no score yet there is nothing to mix, so a wrong variable, endpoint or image can be mended.
        if (scored.length === 0) tags.forget();
        else
          refuseChanges(jobDir, [
            ...grantChanges(earlier, grant, context.services.env),
            ...outsideChanges(earlier.outside, outside, scored),
            ...(await versionChanges(scored, toRun, [earlier.outside, outside], context.registry)),
            ...(context.fleet ? [] : await tags.moved(toRun)),
          ]);
        await writeManifest(jobDir, { ...manifest, tags: tags.kept });
      };
      return carryOut({ jobDir, manifest, tasks, grant, run, tags, earlier: { stands, accept } }, context);
    };
    return withRun(context, work, earlier.runId);
  });
}

interface Start {
  jobDir: string;
  manifest: Manifest;
  tasks: readonly JobTask[];
  grant: VariableGrant;
  run: Run;
  tags: JobTags;
  earlier?: JobControl["earlier"];
}

async function carryOut(
  { jobDir, manifest, tasks, grant, run, tags, earlier }: Start,
  context: RunContext,
): Promise<RunOutput> {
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
  const store = new JobFolder({ dir: jobDir, settings, sandbox, startedAt, request });
  const foreignSettings = { ...settings, foreign: true, variables: grant.visible };
  const agents = request.agents.map((choice) => withServerSecrets(choice, context.services.env));
  const specs = planTrials({ ...request, agents, tasks, sandbox, settings, foreignSettings });
  if (submission !== undefined) for (const spec of specs) spec.submission = submission;
  const noteFinished = await noteUnfinished(context.services.home, jobDir, manifest);
  const trials = await runTrials(
    specs,
    { store, config, sandbox, retry, earlier, tags },
    { ...context, executor: tags.watching() },
  );
  if (trials.every(({ error }) => !error || error.owner === "task")) await noteFinished();
  const notice = (message: string): void => context.onEvent({ type: "notice", message });
  await store
    .close(context.signal.aborted)
    .catch((error: unknown) => notice(`The job's result.json could not be written: ${messageOf(error)}`));
  if (submission === undefined && trials.some(({ error }) => error?.owner === "infrastructure"))
    notice(`To run what is left: benchgate resume ${displayPath(request.cwd, jobDir)}`);
  const headlines = await headlinesOf(trials, tasks, config, context.registry);
  return {
    schemaVersion: SCHEMA_VERSION,
    configuration: configurationOf(request.configFile),
    jobDir,
    trials,
    summaries: summarize(trials),
    headlines,
  };
}

function tagsOf(jobDir: string, manifest: Manifest, { executor, signal }: RunContext): JobTags {
  const save = (tags: Tags): Promise<void> => writeManifest(jobDir, { ...manifest, tags });
  return new JobTags(manifest.tags, save, executor, signal);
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
