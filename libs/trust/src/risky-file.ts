import { dirname } from "node:path";
import type { Baseline } from "@benchgate/git-runner";
import { readConfig, type ConfigInUse } from "@benchgate/job-file";
import type { Listing } from "@benchgate/registry";
import { isBenchgateError } from "@benchgate/task";
import { fileAndLinks, filesOfBuild, filesOfPlugin, linksTo, within, type Files } from "./files.js";
import { realOf, type Origin } from "./origin.js";
import { riskySettings, type RiskySetting } from "./risky-settings.js";

/** One thing that needs trust: a plugin, a setting that accepts a risk, or a whole file. */
export interface Risk {
  /** For people. It holds no value that may be a secret. */
  name: string;
  /** What the default branch's configuration has to say too. */
  setting?: RiskySetting;
  files: Files;
}

/** A file that tells benchgate what to do, with what in it needs trust. */
export interface RiskyFile {
  /** Absolute. */
  file: string;
  origin: Origin;
  risks: Risk[];
  /** The risky settings and the plugins of the same file in a commit of the default branch. */
  settingsIn(baseline: Baseline): Promise<RiskySetting[]>;
}

export async function riskyConfig(
  { file, config, root, builds }: Omit<ConfigInUse, "named">,
  origin: Origin,
  builtIn: readonly Listing[],
): Promise<RiskyFile> {
  const folder = dirname(file);
  // A link could lead to another file of the default branch, such as an example.
  const links = linksTo([file], origin);
  const risks: Risk[] = [];
  for (const setting of riskySettings(config, builtIn, builds)) {
    const { key, value, build } = setting;
    // The user's own base image may take in what it likes, as their tasks may.
    if (build && (await origin.tree?.isOwn())) continue;
    const shown = typeof value === "object" || key.startsWith("options.") ? "" : `: ${JSON.stringify(value)}`;
    const files = new Map([...links, ...(build ? filesOfBuild(build, root, origin) : [])]);
    risks.push({ name: `the setting ${key}${shown}`, setting, files });
  }
  for (const source of config.plugins) {
    const files = new Map([...links, ...(await filesOfPlugin(source, folder, origin))]);
    risks.push({ name: `the plugin ${source}`, setting: { key: "plugins", value: source }, files });
  }

  async function settingsIn(baseline: Baseline): Promise<RiskySetting[]> {
    const [path] = within(origin, [realOf(file)]);
    const bytes = path === undefined ? null : await baseline.readFile(path);
    if (!bytes) return [];
    try {
      const base = await readConfig(bytes, file, folder);
      return [...riskySettings(base, builtIn), ...base.plugins.map((value) => ({ key: "plugins", value }))];
    } catch (error) {
      // A broken file accepts nothing.
      if (isBenchgateError(error)) return [];
      throw error;
    }
  }
  return { file, origin, risks, settingsIn };
}

/** A job file, or a job's manifest. Nearly every key can name variables, host files or paid models, so all of it counts. */
export function riskyJob(file: string, origin: Origin): RiskyFile {
  const risks = [{ name: "the job", files: fileAndLinks(file, origin) }];
  return { file, origin, risks, settingsIn: () => Promise.resolve([]) };
}
