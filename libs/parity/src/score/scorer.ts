import { mkdir, mkdtemp, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Config } from "@benchgate/config";
import { archiveFormat, unpackArchive } from "@benchgate/downloads";
import type { Registry, Services } from "@benchgate/registry";
import { chooseAgent, type CallControl, type Jobs } from "@benchgate/runner";
import { isBenchgateError, readTask, usageError, type RunOutput } from "@benchgate/task";
import { verifierNameOf, verifierOf } from "@benchgate/trial";
import { warningOfDepth } from "./submission-depth.js";

export interface ScoreRequest {
  task: string;
  foreign?: boolean;
  submission: string;
  jobsDir: string;
  jobName: string | undefined;
  config: Config;
  configFile?: string;
  repositoryRoot: string;
}

/** Verifies a ready submission as a job of one trial, for `score` and for our side of `parity`. */
export class Scorer {
  constructor(
    private readonly jobs: Jobs,
    private readonly registry: Registry,
    private readonly services: Services,
    private readonly cwd: string,
  ) {}

  async score(request: ScoreRequest, { signal, onEvent }: CallControl): Promise<RunOutput> {
    const { task, foreign, jobsDir, jobName, config, configFile, repositoryRoot } = request;
    const { cwd } = this;
    const agents = [await chooseAgent("submission", config, this.registry)];
    const tasks = [{ dir: task, foreign }];
    const job = { agents, tasks, attempts: 1, jobsDir, jobName, config, configFile, repositoryRoot, cwd };
    const run = (submission: string): Promise<RunOutput> =>
      this.jobs.run({ submission, ...job }, { signal, onEvent, around: warningOfDepth });
    if (!(await mustUnpack(request, this.registry))) return run(request.submission);

    await mkdir(this.services.home, { recursive: true });
    const folder = await mkdtemp(join(this.services.home, "submission-"));
    try {
      await unpackArchive(request.submission, folder).catch((error: unknown) => {
        throw isBenchgateError(error) ? usageError(error.kind, error.message) : error;
      });
      return await run(folder);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }
}

/** A verifier that reads submissions gets a tar as it is, since owners, modes and times may matter to it. */
async function mustUnpack({ task, submission, config }: ScoreRequest, registry: Registry): Promise<boolean> {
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
