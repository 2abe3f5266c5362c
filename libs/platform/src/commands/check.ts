import { basename } from "node:path";
import { displayPath, lintFolders } from "@benchgate/runner";
import { findTasks, hasErrors, SCHEMA_VERSION, usageError, type CheckOutput } from "@benchgate/task";
import type { Platform } from "../compose.js";
import { configForPath, settle } from "../config/load.js";
import { resolvePath, type CallOptions } from "./call.js";

export interface CheckOptions extends CallOptions {
  /** Tasks, or folders of tasks. */
  paths: readonly string[];
}

export async function check({ cwd, registry }: Platform, options: CheckOptions): Promise<CheckOutput> {
  if (options.paths.length === 0)
    throw usageError("bad-argument", "check: paths is empty. Name a task, or a folder of tasks.");
  const tasks: CheckOutput["tasks"] = [];
  const seen = new Set<string>();
  for (const path of options.paths.map((given) => resolvePath(cwd, given, "The path"))) {
    options.signal?.throwIfAborted();
    const taskDirs = (await findTasks(path)).filter((dir) => !seen.has(dir));
    for (const dir of taskDirs) seen.add(dir);
    const { config, repositoryRoot } = await configForPath(path, options.config, cwd);
    for (const { dir, findings, waived } of await lintFolders(
      { taskDirs, repositoryRoot, config: settle(config, {}, registry) },
      registry,
    )) {
      tasks.push({
        name: basename(dir),
        path: displayPath(cwd, dir),
        ok: !hasErrors(findings),
        findings,
        waived,
      });
    }
  }
  return { schemaVersion: SCHEMA_VERSION, tasks };
}
