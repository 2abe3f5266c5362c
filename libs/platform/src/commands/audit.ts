import { runAudit } from "@benchgate/audit";
import { configForPath, settle } from "@benchgate/job-file";
import type { VariableOptions } from "@benchgate/runner";
import { findTasks, resolvePath, type AuditOutput } from "@benchgate/task";
import { markForeign } from "@benchgate/trust";
import type { Platform } from "../compose.js";
import { withContext, type CallOptions } from "./call.js";

export interface AuditOptions extends CallOptions, VariableOptions {
  /** A task, or a folder of tasks. */
  path: string;
  sandbox?: string;
  concurrency?: number;
}

export async function audit(platform: Platform, options: AuditOptions): Promise<AuditOutput> {
  const { cwd, registry } = platform;
  const path = resolvePath(cwd, options.path, "The task path");
  const taskDirs = await findTasks(path);
  const { config, repositoryRoot, file } = await configForPath(path, options.config, cwd);
  const request = {
    taskDirs,
    cwd,
    repositoryRoot,
    configFile: file,
    config: settle(config, options, registry),
  };
  return withContext(platform, options, async (context) => {
    const tasks = await markForeign(
      taskDirs.map((dir) => ({ dir })),
      options.trust,
      context,
    );
    return runAudit({ ...request, foreign: tasks.some(({ foreign }) => foreign) }, context);
  });
}
