import { JobSecrets } from "@benchgate/job-file";
import { Scorer } from "@benchgate/parity";
import { tokens } from "@benchgate/registry";
import type { VariableOptions } from "@benchgate/runner";
import { existingPath, findTasks, resolvePath, usageError, type RunOutput } from "@benchgate/task";
import { Trust } from "@benchgate/trust";
import type { Container } from "inversify";
import { withCall, type CallOptions } from "../container/call.js";
import { withVariables } from "../container/compose.js";
import { settingsFor, withPluginsOfPaths } from "../container/configured.js";

export interface ScoreOptions extends CallOptions, VariableOptions {
  task: string;
  /** A folder, or a tar, tar.gz or zip archive. It stands for what an agent leaves in the working folder. */
  submission: string;
  sandbox?: string;
  /** The default is `jobs`. */
  jobsDir?: string;
  jobName?: string;
}

export async function score(instance: Container, options: ScoreOptions): Promise<RunOutput> {
  const container = await withPluginsOfPaths(instance, options, [options.task], true);
  const cwd = container.get(tokens.cwd);
  const task = resolvePath(cwd, options.task, "The task path");
  const tasks = await findTasks(task);
  if (tasks[0] !== task)
    throw usageError(
      "bad-path",
      `${options.task} is a folder of tasks. Name one of them, such as ${tasks[0] ?? ""}.`,
    );
  const { config, repositoryRoot, configFile } = await settingsFor(container, task, options);
  const secrets = new JobSecrets(container.get(tokens.services).env);
  const request = {
    task,
    submission: await existingPath(cwd, options.submission, "The submission"),
    jobsDir: resolvePath(cwd, options.jobsDir ?? "jobs", "The jobs folder"),
    jobName: options.jobName,
    config: secrets.hideOptions(config),
    configFile,
    repositoryRoot,
  };
  return withCall(withVariables(container, secrets.unset), options, async (call, control) => {
    const [marked] = await call.get(Trust).markForeign([{ dir: task }], options.trust, control);
    return call.get(Scorer).score({ ...request, foreign: marked?.foreign }, control);
  });
}
