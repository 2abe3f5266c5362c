import { join } from "node:path";
import { Auditor } from "@benchgate/audit";
import { lintTask, type Linted } from "@benchgate/lint";
import type { Change, OtherTask } from "@benchgate/registry";
import { toJobTask, type RunContext } from "@benchgate/runner";
import { hasErrors, type Finding, type GatedTask } from "@benchgate/task";
import type { RunSettings } from "@benchgate/trial";

/**
 * The base branch's tasks. A pull request does not fail for a weakness that its task had before, so the
 * base's version is examined too, but only once the head's has an error.
 */
export class BaseBranch {
  #all: Promise<OtherTask[]> | undefined;
  readonly #linted = new Map<string, Promise<Linted>>();

  constructor(
    private readonly change: Change,
    private readonly settings: RunSettings,
    private readonly context: RunContext,
  ) {}

  async otherTasks(task: GatedTask): Promise<OtherTask[]> {
    return (await this.#tasks()).filter(({ path }) => path !== task.path && path !== task.renamedFrom);
  }

  /** The same message about the same file is the same fault. A second secret in that file is not. */
  async excuseLint(task: GatedTask, findings: Finding[]): Promise<Finding[]> {
    const before = hasErrors(findings) ? await this.#before(task) : null;
    return excuse(findings, before?.findings ?? [], ({ rule, file, message }) =>
      JSON.stringify([rule, file, message]),
    );
  }

  async excuseAudit(task: GatedTask, findings: Finding[], sandbox: string, dir: string): Promise<Finding[]> {
    const before = hasErrors(findings) ? await this.#before(task) : null;
    if (!before?.task) return findings;
    const jobTask = await toJobTask(task.path, { dir: before.dir, task: before.task, findings: [] });
    const audited = await new Auditor(this.settings, sandbox, dir, this.context).audit(jobTask);
    // A probe that only warned on the base branch has got worse, unless a setting is what makes it an error.
    const grave = audited.findings.filter(
      ({ rule, severity }) => (this.settings.config.rules[rule] ?? severity) === "error",
    );
    return excuse(findings, grave, ({ rule }) => rule);
  }

  #tasks(): Promise<OtherTask[]> {
    return (this.#all ??= this.change.baseTasks(this.settings.config));
  }

  /** Null if the base branch has no such task. */
  async #before(task: GatedTask): Promise<Linted | null> {
    const path = task.renamedFrom ?? task.path;
    if (task.change === "added" || !(await this.#tasks()).some((other) => other.path === path)) return null;
    const { config, repositoryRoot } = this.settings;
    const linted =
      this.#linted.get(path) ??
      this.change
        .exportTask(path, config, repositoryRoot, "base")
        .then(() =>
          lintTask(join(repositoryRoot, path), this.context.registry, config, () => this.otherTasks(task)),
        );
    this.#linted.set(path, linted);
    // A base that cannot be read excuses nothing.
    return linted.catch(() => null);
  }
}

function excuse(
  findings: readonly Finding[],
  earlier: readonly Finding[],
  keyOf: (finding: Finding) => string,
): Finding[] {
  const left = new Map<string, number>();
  for (const key of earlier.map(keyOf)) left.set(key, (left.get(key) ?? 0) + 1);
  return findings.map((finding) => {
    const times = left.get(keyOf(finding)) ?? 0;
    if (finding.severity !== "error" || times === 0) return finding;
    left.set(keyOf(finding), times - 1);
    return { ...finding, severity: "warning", message: `${finding.message} The base branch has this too.` };
  });
}
