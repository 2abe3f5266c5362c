import { readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { rootOf } from "@benchgate/job-file";
import { Linter } from "@benchgate/lint";
import { tokens } from "@benchgate/registry";
import { displayPath } from "@benchgate/runner";
import {
  configurationOf,
  findTasks,
  hasErrors,
  isBenchgateError,
  SCHEMA_VERSION,
  usageError,
  resolvePath,
  type CheckOutput,
} from "@benchgate/task";
import type { Container } from "inversify";
import type { CallOptions } from "../container/call.js";
import { settingsFor, withPluginsOfPaths } from "../container/configured.js";

export interface CheckOptions extends CallOptions {
  /** Tasks, or folders of tasks. */
  paths: readonly string[];
}

export async function check(instance: Container, options: CheckOptions): Promise<CheckOutput> {
  const container = await withPluginsOfPaths(instance, options, options.paths);
  const cwd = container.get(tokens.cwd);
  if (options.paths.length === 0)
    throw usageError("bad-argument", "check: paths is empty. Name a task, or a folder of tasks.");
  const paths = options.paths.map((given) => resolvePath(cwd, given, "The path"));
  const seen = new Set<string>();
  // The tasks of one configuration are linted together, so that each is read once for all the others.
  const byRoot = new Map<string, { path: string; taskDirs: string[] }>();
  for (const path of paths) {
    options.signal?.throwIfAborted();
    const root = rootOf(path, cwd);
    const group = byRoot.get(root) ?? { path, taskDirs: [] };
    for (const dir of await tasksAt(path, paths)) {
      if (!seen.has(dir)) group.taskDirs.push(dir);
      seen.add(dir);
    }
    if (group.taskDirs.length > 0) byRoot.set(root, group);
  }
  // No path holds a task, so this says what is wrong with the first.
  if (seen.size === 0) await findTasks(paths[0] ?? "");

  const checked = new Map<string, CheckOutput["tasks"][number]>();
  const files = new Set<string | undefined>();
  for (const { path: first, taskDirs } of byRoot.values()) {
    options.signal?.throwIfAborted();
    const { config, repositoryRoot, configFile } = await settingsFor(container, first, options);
    files.add(configFile);
    const linted = await container.get(Linter).lintFolders(taskDirs, config, repositoryRoot);
    for (const { dir, findings, waived } of linted) {
      const path = displayPath(cwd, dir);
      checked.set(dir, { name: basename(dir), path, ok: !hasErrors(findings), findings, waived });
    }
  }
  return {
    schemaVersion: SCHEMA_VERSION,
    configurations: [...files].map(configurationOf),
    tasks: [...seen].flatMap((dir) => checked.get(dir) ?? []),
  };
}

/** `tasks/*` also names what is no task, such as a README. That is passed over, as it is under `tasks`. */
async function tasksAt(path: string, paths: readonly string[]): Promise<string[]> {
  try {
    return await findTasks(path);
  } catch (error) {
    if (!isBenchgateError(error) || !["path-not-folder", "no-tasks"].includes(error.kind)) throw error;
    const beside = (await readdir(dirname(path))).filter((name) => !name.startsWith("."));
    if (beside.every((name) => paths.includes(join(dirname(path), name)))) return [];
    throw error;
  }
}
