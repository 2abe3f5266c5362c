import { FolderAudits } from "@benchgate/audit";
import { configForPath, settle } from "@benchgate/job-file";
import { tokens } from "@benchgate/registry";
import type { VariableOptions } from "@benchgate/runner";
import { findTasks, resolvePath, type AuditOutput } from "@benchgate/task";
import { Trust } from "@benchgate/trust";
import type { Container } from "inversify";
import { withCall, type CallOptions } from "../container/call.js";
import { withPluginsOfPaths } from "../container/configured.js";

export interface AuditOptions extends CallOptions, VariableOptions {
  /** A task, or a folder of tasks. */
  path: string;
  sandbox?: string;
  concurrency?: number;
}

export async function audit(instance: Container, options: AuditOptions): Promise<AuditOutput> {
  const container = await withPluginsOfPaths(instance, options, [options.path], true);
  const [cwd, registry] = [container.get(tokens.cwd), container.get(tokens.registry)];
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
  return withCall(container, options, async (call, control) => {
    const tasks = await call.get(Trust).markForeign(
      taskDirs.map((dir) => ({ dir })),
      options.trust,
      control,
    );
    return call.get(FolderAudits).run({ ...request, foreign: tasks.some(({ foreign }) => foreign) }, control);
  });
}
