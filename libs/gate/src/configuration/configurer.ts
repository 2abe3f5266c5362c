import { readFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { configSchema, type Config } from "@benchgate/config";
import { CONFIG_FILE, configFromFile, settle } from "@benchgate/job-file";
import type { Change, Registry } from "@benchgate/registry";
import {
  configurationOf,
  decodeText,
  isBenchgateError,
  usageError,
  type BenchgateError,
  type Configuration,
  type Finding,
} from "@benchgate/task";
import {
  committedConfig,
  configDiffers,
  refuseCredentials,
  requireKnownNames,
  requirePluginFiles,
  usableHeadConfig,
} from "./committed.js";
import type { GatePlugins } from "./plugins.js";

const DEFAULT_BUDGET = { trialUsd: 10, runUsd: 50, trialTokens: 10e6, runTokens: 50e6 };

/** What a caller may choose over the base branch's configuration. */
export interface ConfigChoices {
  config?: string;
  sandbox?: string;
  fallBackToLocal?: boolean;
  concurrency?: number;
}

export interface NamedConfig {
  config: Config;
  configuration: Configuration;
  /** Set if the base's is broken, and the pull request mends it. Nothing then says what may be spent. */
  mends?: boolean;
}

type Notice = (message: string) => void;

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
    notice: Notice,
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
    const findings = await this.#headFindings(change, named, notice);
    return { config, configuration: named.configuration, mends: named.mends, findings };
  }

  async #read(
    change: Change,
    given: string | undefined,
    onServer: boolean,
    notice: Notice,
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
    return this.#ofBase(change, notice);
  }

  /** A gate is configured by the base branch, so that a pull request cannot change how it is judged. */
  async #ofBase(change: Change, notice: Notice): Promise<NamedConfig> {
    const mayMend = await configDiffers(change, "merge-base", "head");
    let unloaded: readonly string[] = [];
    try {
      const read = await committedConfig(change, "base");
      const config = read ?? configSchema.parse({});
      refuseCredentials(config);
      unloaded = config.plugins;
      await this.plugins.addFromBase(change, config, notice);
      unloaded = [];
      if (mayMend) await requireKnownNames(config, this.registry);
      const commit = change.baseSha;
      return {
        config,
        configuration: read
          ? { source: "base", file: CONFIG_FILE, commit }
          : { source: "defaults", file: null, commit },
      };
    } catch (error) {
      if (!isMistake(error)) throw error;
      const mended = mayMend ? await mendedConfig(change, this.registry, unloaded) : "";
      if (typeof mended === "string") {
        const advice = `Until the base branch's ${CONFIG_FILE} works, only a pull request that mends it can pass. To gate this one, give --config FILE.`;
        throw usageError(error.kind, [error.message, mended, advice].filter(Boolean).join("\n"), error);
      }
      notice(
        `The pull request mends the base branch's ${CONFIG_FILE}. It is judged by the default rules, with no variables, plugins or paid agents.`,
      );
      const configuration = { source: "head", file: CONFIG_FILE, commit: change.headSha } as const;
      return { config: layoutOnly(mended), configuration, mends: true };
    }
  }

  /** Fails a pull request that would stop every gate once it is merged. `inUse` is this gate's configuration. */
  async #headFindings(change: Change, inUse: NamedConfig, notice: Notice): Promise<Finding[]> {
    if (inUse.mends) return [];
    try {
      if (await configDiffers(change, "merge-base", "head")) {
        await usableHeadConfig(change, this.registry);
        notice(`The pull request changes ${CONFIG_FILE}, which applies only after the merge.`);
      } else if (inUse.configuration.source === "base") await requirePluginFiles(change, inUse.config, false);
      return [];
    } catch (error) {
      if (!isMistake(error)) throw error;
      const message = `Once merged, this would stop every gate:\n${error.message}`;
      return [{ rule: "config-broken", severity: "error", message, file: CONFIG_FILE }];
    }
  }
}

/** The head's configuration if it mends the base's, or else why it does not. `unloaded` are plugins of which one failed. */
async function mendedConfig(
  change: Change,
  registry: Registry,
  unloaded: readonly string[],
): Promise<Config | string> {
  if (await configDiffers(change, "merge-base", "base"))
    return "The pull request changes an older version of the file. Rebase it.";
  try {
    const config = await usableHeadConfig(change, registry);
    const keepsAll = unloaded.length > 0 && unloaded.every((source) => config.plugins.includes(source));
    return keepsAll ? "The pull request still lists that plugin." : config;
  } catch (error) {
    if (!isMistake(error)) throw error;
    return `The pull request's version does not work either:\n${error.message}`;
  }
}

/** The defaults, with what a stranger's file may say: where tasks and images are, and what is stricter. */
function layoutOnly({ tasksDir, images, network, gate }: Config): Config {
  const defaults = configSchema.parse({});
  // A root is a folder of the host.
  const committed = Object.entries(images)
    .map(([name, image]) => [name, { ...image, root: undefined }] as const)
    .filter(([, { build, image }]) => build ?? image);
  return {
    ...defaults,
    tasksDir,
    images: Object.fromEntries(committed),
    network,
    gate: { ...defaults.gate, agents: [], tooEasy: gate.tooEasy },
  };
}

/** What to say if the work tree's `benchgate.yaml` is not the base branch's, or null. */
async function remarkOnDisk(change: Change): Promise<string | null> {
  if (change.workTree === null) return null;
  const file = join(change.workTree, CONFIG_FILE);
  // Git may have changed the line ends on the way out.
  const textOf = (bytes: Buffer | null): string | null => bytes && decodeText(bytes).replaceAll("\r\n", "\n");
  const onDisk = textOf(await readFile(file).catch(() => null));
  const committed = textOf(await change.readBaseFile(CONFIG_FILE));
  if (onDisk === committed) return null;
  if (onDisk === null)
    return `The ${CONFIG_FILE} of the base branch is used, and differs from the work tree, which has none.`;
  return `The ${CONFIG_FILE} on disk is not used: it differs from the base branch${committed === null ? ", which has none" : "'s"}. Commit it there, or try it with --config ${file}.`;
}

function isMistake(error: unknown): error is BenchgateError {
  return isBenchgateError(error) && error.owner === "usage";
}
