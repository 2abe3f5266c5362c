import { mkdir, mkdtemp, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Config } from "@benchgate/config";
import { archiveFormat, unpackArchive } from "@benchgate/downloads";
import { JobSecrets, configForPath, settle } from "@benchgate/job-file";
import { chooseAgent, runJob, type RunContext, type VariableOptions } from "@benchgate/runner";
import {
  findTasks,
  isBenchgateError,
  readTask,
  usageError,
  existingPath,
  resolvePath,
  type RunOutput,
} from "@benchgate/task";
import { verifierNameOf, verifierOf } from "@benchgate/trial";
import { markForeign } from "@benchgate/trust";
import type { Platform } from "../compose.js";
import { withContext, type CallOptions } from "./call.js";
import { warningOfDepth } from "./submission-depth.js";

export interface ScoreOptions extends CallOptions, VariableOptions {
  task: string;
  /** A folder, or a tar, tar.gz or zip archive. It stands for what an agent leaves in the working folder. */
  submission: string;
  sandbox?: string;
  /** The default is `jobs`. */
  jobsDir?: string;
  jobName?: string;
}

export async function score(platform: Platform, options: ScoreOptions): Promise<RunOutput> {
  const { cwd, registry } = platform;
  const task = resolvePath(cwd, options.task, "The task path");
  const tasks = await findTasks(task);
  if (tasks[0] !== task)
    throw usageError(
      "bad-path",
      `${options.task} is a folder of tasks. Name one of them, such as ${tasks[0] ?? ""}.`,
    );
  const { config, repositoryRoot, file } = await configForPath(task, options.config, cwd);
  const secrets = new JobSecrets(platform.services.env);
  const request = {
    task,
    submission: await existingPath(cwd, options.submission, "The submission"),
    jobsDir: resolvePath(cwd, options.jobsDir ?? "jobs", "The jobs folder"),
    jobName: options.jobName,
    config: secrets.hideOptions(settle(config, options, registry)),
    configFile: file,
    repositoryRoot,
    cwd,
  };
  return withContext(secrets.givenTo(platform), options, async (context) => {
    const [marked] = await markForeign([{ dir: task }], options.trust, context);
    return scoreSubmission({ ...request, foreign: marked?.foreign }, context);
  });
}

export interface ScoreRequest {
  task: string;
  foreign?: boolean;
  submission: string;
  jobsDir: string;
  jobName: string | undefined;
  config: Config;
  configFile?: string;
  repositoryRoot: string;
  cwd: string;
}

export async function scoreSubmission(request: ScoreRequest, context: RunContext): Promise<RunOutput> {
  const agents = [await chooseAgent("submission", request.config, context.registry)];
  const run = (submission: string): Promise<RunOutput> =>
    runJob(
      {
        ...request,
        submission,
        agents,
        tasks: [{ dir: request.task, foreign: request.foreign }],
        attempts: 1,
      },
      { ...context, executor: warningOfDepth(context.executor) },
    );
  if (!(await mustUnpack(request, context))) return run(request.submission);

  await mkdir(context.services.home, { recursive: true });
  const folder = await mkdtemp(join(context.services.home, "submission-"));
  try {
    await unpackArchive(request.submission, folder).catch((error: unknown) => {
      throw isBenchgateError(error) ? usageError(error.kind, error.message) : error;
    });
    return await run(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** A verifier that reads submissions gets a tar as it is, since owners, modes and times may matter to it. */
async function mustUnpack(
  { task, submission, config }: ScoreRequest,
  { registry }: RunContext,
): Promise<boolean> {
  if ((await stat(submission)).isDirectory()) return false;
  const format = await archiveFormat(submission);
  if (format === null)
    throw usageError(
      "bad-path",
      `The submission ${submission} is no folder, and no tar, tar.gz or zip archive. Put it in a folder.`,
    );
  const name = verifierNameOf((await readTask(task)).task, config);
  return format === "zip" || !(await verifierOf(name, config, registry)).readsSubmission;
}
