import { dirname } from "node:path";
import type { ConfigInUse, JobTrust, TrustCall } from "@benchgate/job-file";
import type { Registry, Services } from "@benchgate/registry";
import { copyRootOf, displayPath, type CallControl } from "@benchgate/runner";
import { getOrAdd, someOf, usageError } from "@benchgate/task";
import { quote } from "shlex";
import { othersPartOf, recordTrust, requireUncommitted, untrustedOf } from "./acceptance.js";
import { gitRootAbove, realOf, type Origins } from "./origin.js";
import { riskyConfig, riskyJob, type RiskyFile } from "./risky-file.js";
import { riskySettings } from "./risky-settings.js";

/** Decides which configurations, job files and tasks are the user's own. */
export class Trust implements JobTrust {
  constructor(
    private readonly origins: Origins,
    private readonly services: Services,
    private readonly cwd: string,
    private readonly builtIns: Registry,
  ) {}

  /** Rejects unless the configuration's plugins and risky settings are the default branch's, or trusted. It runs no plugin. */
  async requireConfig(used: ConfigInUse, call: TrustCall): Promise<void> {
    if (call.trust) return;
    const builtIn = this.builtIns.list();
    const { config, builds } = used;
    if (config.plugins.length + riskySettings(config, builtIn, builds).length === 0) return;
    const origin = await this.origins.of(dirname(used.file), call.signal);
    if (origin) await this.#refuseUntrusted(await riskyConfig(used, origin, builtIn), used.named);
  }

  /** Rejects if a job file, or a job's manifest, came with other people's commits and is not trusted. */
  async requireJob(file: string, call: TrustCall): Promise<void> {
    const origin = call.trust ? null : await this.origins.of(dirname(file), call.signal);
    if (origin) await this.#refuseUntrusted(riskyJob(file, origin), true);
  }

  /** Records the digests of a configuration's plugins and risky settings, or of a job file. It runs no plugin. */
  async accept(
    file: string,
    read: Pick<ConfigInUse, "config" | "root"> | null,
    call: TrustCall,
  ): Promise<{ name: string; files: string[] }[]> {
    const origin = await this.origins.of(dirname(file), call.signal);
    if (!origin) return [];
    const risky = read
      ? await riskyConfig({ file, config: read.config, root: read.root }, origin, this.builtIns.list())
      : riskyJob(file, origin);
    await recordTrust(risky, this.services.home);
    return risky.risks.map(({ name, files }) => ({ name, files: [...files.keys()] }));
  }

  /**
   * Marks the tasks that are other people's: copies from git, and all that lie in a checkout with someone else's
   * commits, since those can change a task through its base image too. `trust` takes a checkout as the user's own.
   */
  async markForeign<Task extends { dir: string; foreign?: boolean }>(
    tasks: readonly Task[],
    trust: boolean | undefined,
    control: CallControl,
  ): Promise<(Task & { foreign?: boolean })[]> {
    const checkouts = new Map<string, Promise<boolean>>();
    const isForeign = async (dir: string): Promise<boolean> => {
      if (copyRootOf(dir) !== null) return true;
      const root = trust ? null : gitRootAbove(dir);
      return root !== null && getOrAdd(checkouts, root, () => this.origins.hasOthersCommits(root, control));
    };
    const marked: Task[] = [];
    for (const task of tasks)
      marked.push(task.foreign || (await isForeign(realOf(task.dir))) ? { ...task, foreign: true } : task);
    return marked;
  }

  async #refuseUntrusted(risky: RiskyFile, named: boolean): Promise<void> {
    const { home } = this.services;
    await requireUncommitted(home, risky.origin);
    const untrusted = await untrustedOf(named ? await othersPartOf(risky, home) : risky, home);
    if (untrusted.size === 0) return;
    const { tree, problem = tree?.problem } = risky.origin;
    const file = displayPath(this.cwd, risky.file);
    // The name may be a stranger's, and the command is there to be pasted.
    const argument = quote(file.replace(/^-/, "./-"));
    const lines = [
      `${file} is not trusted. ${tree ? `These are not as on the default branch of ${tree.remote}:` : "It has:"}`,
      ...[...untrusted].map(
        ([{ name }, changed]) => `  ${name}${changed.length > 0 ? ` (${someOf(changed)})` : ""}`,
      ),
      ...(problem === undefined ? [] : [problem]),
      `They can reach this machine and your keys. Read them, and accept them with: benchgate trust ${argument}`,
      "For one call, add --trust.",
    ];
    throw usageError("untrusted", lines.join("\n"));
  }
}
