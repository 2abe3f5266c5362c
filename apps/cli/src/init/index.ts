import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { configForPath } from "@benchgate/job-file";
import { SCHEMA_VERSION, usageError, writeFileAtomic } from "@benchgate/task";
import { CONFIG, TASK } from "./templates.js";
import { PLACEHOLDER_ACTION, SECRETS, workflowFor } from "./workflow.js";
import { requireNew, writeAll, type InitOptions, type InitOutput } from "./write.js";

export { initPlugin } from "./plugin.js";
export { initOutputSchema, type InitOutput } from "./write.js";

const WORKFLOW_FILE = ".github/workflows/benchgate.yml";

/** Writes the configuration and the workflow at the root of the repository that `cwd` is in. */
export async function initRepository(options: InitOptions & { action?: string }): Promise<InitOutput> {
  const { cwd, action = PLACEHOLDER_ACTION } = options;
  if (!/^[\w.-]+\/[\w./-]+@[\w./+-]+$/.test(action)) {
    throw usageError(
      "bad-argument",
      `--action is ${JSON.stringify(action)}. Give it as ${PLACEHOLDER_ACTION}.`,
    );
  }
  const contents = { "benchgate.yaml": CONFIG, [WORKFLOW_FILE]: workflowFor(action) };
  const root = gitRootOf(cwd);
  const files = await writeAll(root ?? cwd, contents, options);
  const workflow = join(root ?? cwd, WORKFLOW_FILE);
  const text = await readFile(workflow, "utf8");
  const unnamed = text.includes(PLACEHOLDER_ACTION);
  const fills = unnamed && action !== PLACEHOLDER_ACTION;
  if (fills) {
    await writeFileAtomic(workflow, text.replaceAll(PLACEHOLDER_ACTION, action));
    for (const file of files) if (resolve(cwd, file.path) === workflow) file.status = "written";
  }
  const notices = [
    root === undefined && "This folder is in no git repository. The files belong at the root of yours.",
    files.some(({ status }) => status === "kept") && "Files that exist were kept. --force overwrites them.",
    fills && `The workflow's placeholder now names ${action}.`,
    unnamed &&
      !fills &&
      `The workflow cannot run yet: ${PLACEHOLDER_ACTION} in it is a placeholder. Replace it with the repository and the ref of your copy of benchgate. --action does that for you.`,
    "Merge these files into the default branch. Then comment /test-deploy on a pull request.",
  ].filter((text) => text !== false);
  return { schemaVersion: SCHEMA_VERSION, files, secrets: SECRETS, notices };
}

/** Writes a task that passes the gate, in the folder of tasks. `name` may have folders before it. */
export async function initTask(options: InitOptions & { name: string }): Promise<InitOutput> {
  const { cwd, name } = options;
  if (!name.split("/").every((part) => /^[\p{L}\p{N}][\p{L}\p{N}._-]*$/u.test(part))) {
    const message = `${JSON.stringify(name)} is no name for a task. Use letters, digits, dots, hyphens and underscores, as in my-task or group/my-task.`;
    throw usageError("bad-argument", message);
  }
  const { config, repositoryRoot } = await configForPath(cwd, undefined, cwd);
  const folder = join(repositoryRoot, config.tasksDir, name);
  const shown = requireNew(folder, options);
  const files = await writeAll(folder, TASK, options);
  const notices = [`Try it with: benchgate run -p ${shown} -a oracle`];
  return { schemaVersion: SCHEMA_VERSION, files, secrets: [], notices };
}

function gitRootOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : gitRootOf(dirname(folder));
}
