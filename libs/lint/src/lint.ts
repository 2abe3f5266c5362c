import { readdir } from "node:fs/promises";
import { join, relative } from "node:path";
import type { Config } from "@benchgate/config";
import type { CheckContext, OtherTask, Registry } from "@benchgate/registry";
import { TASKS_READ_AT_ONCE } from "@benchgate/runner";
import {
  decodeText,
  findTasks,
  messageOf,
  readTask,
  readTaskFile,
  type Finding,
  type Task,
  type TaskReading,
  type Waived,
} from "@benchgate/task";
import pLimit from "p-limit";
import { applyRules, idleWaivers } from "./rule-settings.js";

export interface Linted extends TaskReading {
  waived: Waived[];
}

/** Runs the registry's checks on tasks. */
export class Linter {
  constructor(private readonly registry: Registry) {}

  /** The findings are those of the reading and of every check, as the repository rates them. */
  async lint(reading: TaskReading, config: Config, otherTasks: CheckContext["otherTasks"]): Promise<Linted> {
    const { registry } = this;
    const { dir, task } = reading;
    const wanted = registry.list("checks").filter(({ name }) => config.rules[name] !== "off");
    const byCheck = wanted.map(async ({ name }): Promise<Finding[]> => {
      const check = await registry.get("checks", name, config.options.checks[name]);
      const problems = await check.run(reading, { images: config.images, otherTasks });
      return problems.map((problem) => ({ rule: name, severity: check.severity, ...problem }));
    });
    // No setting makes a task load.
    const fatal = reading.findings.filter(({ severity }) => severity === "error");
    const others = [
      ...reading.findings.filter(({ severity }) => severity !== "error"),
      ...idleWaivers(task, registry),
      ...unknownVerifier(task, registry),
      ...(await Promise.all(byCheck)).flat(),
    ];
    const { findings, waived } = applyRules(others, task, config);
    return { dir, task, findings: [...fatal, ...findings], waived };
  }

  /** Lints tasks on disk. Each is compared with the others, and with those of the repository's tasks folder. */
  lintFolders(taskDirs: readonly string[], config: Config, repositoryRoot: string): Promise<Linted[]> {
    async function readAll(): Promise<OtherTask[]> {
      const beside = await findTasks(join(repositoryRoot, config.tasksDir)).catch(() => []);
      return pLimit(TASKS_READ_AT_ONCE).map(new Set([...taskDirs, ...beside]), async (dir) => ({
        path: relative(repositoryRoot, dir),
        instruction: await instructionIn(dir),
      }));
    }
    let all: Promise<OtherTask[]> | undefined;
    return pLimit(TASKS_READ_AT_ONCE).map(taskDirs, async (dir) => {
      const own = relative(repositoryRoot, dir);
      return this.lint(await readTask(dir), config, async () =>
        (await (all ??= readAll())).filter(({ path }) => path !== own),
      );
    });
  }
}

function unknownVerifier(task: Task | null, registry: Registry): Finding[] {
  try {
    if (task?.verifier.name) registry.canonicalName("verifiers", task.verifier.name);
    return [];
  } catch (error) {
    return [{ rule: "verifier-unknown", severity: "warning", message: messageOf(error), file: "task.toml" }];
  }
}

/** Those of all its steps, if it has any. Their order hardly changes what a task is like, so it is not looked up. */
async function instructionIn(dir: string): Promise<string> {
  const texts: string[] = [];
  for (const name of (await readdir(join(dir, "steps")).catch(() => [])).sort()) {
    const bytes = await readTaskFile(dir, `steps/${name}/instruction.md`);
    if (bytes) texts.push(decodeText(bytes));
  }
  if (texts.length > 0) return texts.join("\n\n");
  return decodeText((await readTaskFile(dir, "instruction.md")) ?? Buffer.alloc(0));
}
