import { dirname, resolve } from "node:path";
import type { Config } from "@benchgate/config";
import { configFromFile, settle } from "@benchgate/job-file";
import type { Change, Registry } from "@benchgate/registry";
import { configurationOf, type Finding } from "@benchgate/task";
import { refuseCredentials } from "./committed.js";
import { configOfBase, headConfigFindings, remarkOnDisk, type NamedConfig } from "./of-gate.js";
import type { GatePlugins } from "./plugins.js";

const DEFAULT_BUDGET = { trialUsd: 10, runUsd: 50, trialTokens: 10e6, runTokens: 50e6 };

/** What a caller may choose over the base branch's configuration. */
export interface ConfigChoices {
  config?: string;
  sandbox?: string;
  fallBackToLocal?: boolean;
  concurrency?: number;
}

/** Given on a deploy server, where no commit is the user's own. `sent` is what the client's `--config` held. */
export interface OnServer {
  sent: NamedConfig | undefined;
}

/** Settles a gate's configuration, and loads its plugins. */
export class GateConfigurer {
  constructor(
    private readonly registry: Registry,
    private readonly plugins: GatePlugins,
    private readonly cwd: string,
  ) {}

  /** The configuration always has a budget. The findings say what is wrong with the pull request's own. */
  async configure(
    change: Change,
    choices: ConfigChoices,
    server: OnServer | undefined,
    notice: (message: string) => void,
  ): Promise<NamedConfig & { findings: Finding[] }> {
    const named = server?.sent ?? (await this.#read(change, choices.config, server !== undefined, notice));
    refuseCredentials(named.config);
    const settled = settle(named.config, choices, this.registry);
    const engineOnly = settled.sandbox === "auto" && choices.fallBackToLocal === false;
    const config: Config = {
      ...settled,
      sandbox: engineOnly ? "docker" : settled.sandbox,
      budget: { ...DEFAULT_BUDGET, ...settled.budget, ...settled.gate.budget },
    };
    const findings = await headConfigFindings(change, named, this.registry, notice);
    return { config, configuration: named.configuration, mends: named.mends, findings };
  }

  async #read(
    change: Change,
    given: string | undefined,
    onServer: boolean,
    notice: (message: string) => void,
  ): Promise<NamedConfig> {
    if (given !== undefined) {
      const config = await configFromFile(given, this.cwd);
      const file = resolve(this.cwd, given);
      await this.plugins.add(config.plugins, dirname(file));
      return { config, configuration: configurationOf(file) };
    }
    // What a server's clone has checked out is not the user's.
    const remark = onServer ? null : await remarkOnDisk(change);
    if (remark !== null) notice(remark);
    return configOfBase(change, this.registry, this.plugins, notice);
  }
}
