import { dirname } from "node:path";
import type { Config } from "@benchgate/config";
import type { Registry, Services } from "@benchgate/registry";
import { displayPath, type CallControl } from "@benchgate/runner";
import { someOf, usageError } from "@benchgate/task";
import { markForeign, originOf, type Origin } from "./origin.js";
import { riskySettings } from "./risks.js";
import type { Subject } from "./subject.js";

interface Call {
  /** Takes the checkout as the user's own. */
  trust?: boolean;
  signal?: AbortSignal;
}

/** A configuration that a call is about to use. */
export interface ConfigInUse {
  /** Absolute. */
  file: string;
  config: Config;
  /** The folder that its base images are built from. */
  root: string;
  /** Whether the user named the file. */
  named: boolean;
  /** False if the call builds no base image from the disk. */
  builds?: boolean;
}

/** Decides which configurations, job files and tasks are the user's own. */
export class Trust {
  constructor(
    private readonly services: Services,
    private readonly cwd: string,
    private readonly builtIns: Registry,
  ) {}

  /** Rejects unless the configuration's plugins and risky settings are the default branch's, or trusted. It runs no plugin. */
  async requireConfig(used: ConfigInUse, call: Call): Promise<void> {
    if (call.trust) return;
    const builtIn = this.builtIns.list();
    const config = used.builds === false ? withoutBuilds(used.config) : used.config;
    if (config.plugins.length + riskySettings(config, builtIn).length === 0) return;
    const origin = await this.#originOf(used.file, call);
    if (!origin) return;
    const { configSubject } = await import("./subject.js");
    await this.#refuseUntrusted(await configSubject({ ...used, config }, origin, builtIn), used.named);
  }

  /** Rejects if a job file, or a job's manifest, came with other people's commits and is not trusted. */
  async requireJob(file: string, call: Call): Promise<void> {
    const origin = call.trust ? null : await this.#originOf(file, call);
    if (origin) await this.#refuseUntrusted((await import("./subject.js")).jobSubject(file, origin), true);
  }

  /** Records the digests of a configuration's plugins and risky settings, or of a job file. It runs no plugin. */
  async accept(
    file: string,
    read: Pick<ConfigInUse, "config" | "root"> | null,
    call: Call,
  ): Promise<{ name: string; files: string[] }[]> {
    const origin = await this.#originOf(file, call);
    if (!origin) return [];
    const { configSubject, jobSubject } = await import("./subject.js");
    const subject = read
      ? await configSubject({ file, config: read.config, root: read.root }, origin, this.builtIns.list())
      : jobSubject(file, origin);
    await (await import("./judge.js")).recordTrust(subject, this.services.home);
    return subject.risks.map(({ name, files }) => ({ name, files: [...files.keys()] }));
  }

  /** Marks the tasks that are other people's. `trust` takes a checkout as the user's own. */
  markForeign<Task extends { dir: string; foreign?: boolean }>(
    tasks: readonly Task[],
    trust: boolean | undefined,
    control: CallControl,
  ): Promise<(Task & { foreign?: boolean })[]> {
    return markForeign(tasks, trust, this.services, control);
  }

  #originOf(file: string, call: Call): Promise<Origin | null> {
    return originOf(dirname(file), this.services, call.signal ?? new AbortController().signal);
  }

  async #refuseUntrusted(subject: Subject, named: boolean): Promise<void> {
    const { services, cwd } = this;
    const { othersPartOf, requireUncommitted, untrustedOf } = await import("./judge.js");
    await requireUncommitted(services.home, subject.origin);
    const untrusted = await untrustedOf(
      named ? await othersPartOf(subject, services.home) : subject,
      services.home,
    );
    if (untrusted.length === 0) return;
    const { tree, problem = tree?.problem } = subject.origin;
    const file = displayPath(cwd, subject.file);
    const lines = [
      `${file} is not trusted. ${tree ? `These are not as on the default branch of ${tree.remote}:` : "It has:"}`,
      ...untrusted.map(
        ({ name, changed }) => `  ${name}${changed.length > 0 ? ` (${someOf(changed)})` : ""}`,
      ),
      ...(problem === undefined ? [] : [problem]),
      `They can reach this machine and your keys. Read them, and accept them with: benchgate trust ${quoteForShell(file)}`,
      "For one call, add --trust.",
    ];
    throw usageError("untrusted", lines.join("\n"));
  }
}

function withoutBuilds(config: Config): Config {
  const images = Object.entries(config.images).map(
    ([name, base]) => [name, { ...base, build: undefined }] as const,
  );
  return { ...config, images: Object.fromEntries(images) };
}

/** The name may be a stranger's, and the command is there to be pasted. */
function quoteForShell(path: string): string {
  const safe = path.replace(/^-/, "./-");
  return /^[\w/.-]+$/.test(safe) ? safe : `'${safe.replaceAll("'", "'\\''")}'`;
}
