import { FolderAudits } from "@benchgate/audit";
import { tokens } from "@benchgate/registry";
import type { VariableOptions } from "@benchgate/runner";
import { findTasks, resolvePath, type AuditOutput } from "@benchgate/task";
import { Trust } from "@benchgate/trust";
import type { Container } from "inversify";
import { withCall, type CallOptions } from "../container/call.js";
import { settingsFor, withPluginsOfPaths } from "../container/configured.js";

export interface AuditOptions extends CallOptions, VariableOptions {
  /** A task, or a folder of tasks. */
  path: string;
  sandbox?: string;
  concurrency?: number;
}

export async function audit(instance: Container, options: AuditOptions): Promise<AuditOutput> {
  const container = await withPluginsOfPaths(instance, options, [options.path], true);
  const cwd = container.get(tokens.cwd);
  const path = resolvePath(cwd, options.path, "The task path");
  const taskDirs = await findTasks(path);
  const settings = await settingsFor(container, path, options);
  return withCall(container, options, async (call, control) => {
    const tasks = taskDirs.map((dir) => ({ dir }));
    const marked = await call.get(Trust).markForeign(tasks, options.trust, control);
    const foreign = marked.some((task) => task.foreign);
    return call.get(FolderAudits).run({ taskDirs, cwd, foreign, ...settings }, control);
  });
}
