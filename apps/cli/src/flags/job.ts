import { readFile } from "node:fs/promises";
import { InvalidArgumentError, Option } from "commander";
import { repeated, single, wholeNumber } from "./arguments.js";
import type { CliCommand } from "./command.js";

// Harbor's flags that set a key of the job file. Each is short for an --override.

/** How a flag's values become settings of its key. */
const forms = {
  number: { parse: decimal, settings: asIs },
  count: { parse: wholeNumber, settings: asIs },
  text: { parse: single, settings: asIs },
  switch: { parse: undefined, settings: asIs },
  /** In place of the file's list. */
  list: { parse: repeated, settings: asIs },
  /** After the file's list. */
  more: {
    parse: repeated,
    settings: (key: string, values: unknown) =>
      (values as string[]).flatMap((value) => asIs(`${key}.+`, value)),
  },
  variables: { parse: pair, settings: (key: string, pairs: unknown) => each(key, pairs, JSON.stringify) },
  options: { parse: pair, settings: (key: string, pairs: unknown) => each(key, pairs, asOption) },
};

/** A flag without a description is left out of the help. */
type JobFlag = [flags: string, key: string, form: keyof typeof forms, description?: string];

const JOB_FLAGS: readonly JobFlag[] = [
  ["-i, --include-task-name <glob>", "datasets.*.task_names", "list", "only these tasks; may be repeated"],
  [
    "-x, --exclude-task-name <glob>",
    "datasets.*.exclude_task_names",
    "list",
    "not these tasks; may be repeated",
  ],
  ["-l, --n-tasks <n>", "datasets.*.n_tasks", "count", "at most this many tasks"],
  [
    "--ak, --agent-kwarg <key=value>",
    "agents.*.kwargs",
    "options",
    "an option of the agent; may be repeated",
  ],
  ["--ae, --agent-env <key=value>", "agents.*.env", "variables", "a variable for the agent; may be repeated"],
  [
    "--ve, --verifier-env <key=value>",
    "verifier.env",
    "variables",
    "a variable for the tests; may be repeated",
  ],
  ["--ek, --environment-kwarg <key=value>", "environment.kwargs", "options"],
  ["--effort <level>", "agents.*.kwargs.reasoning_effort", "text"],
  ["--n-concurrent-agents <n>", "agents.*.n_concurrent", "count"],
  ["--timeout-multiplier <x>", "timeout_multiplier", "number", "multiplies every time limit"],
  ["--agent-timeout-multiplier <x>", "agent_timeout_multiplier", "number"],
  ["--verifier-timeout-multiplier <x>", "verifier_timeout_multiplier", "number"],
  ["--agent-setup-timeout-multiplier <x>", "agent_setup_timeout_multiplier", "number"],
  ["--environment-build-timeout-multiplier <x>", "environment_build_timeout_multiplier", "number"],
  ["--retry-include <exception>", "retry.include_exceptions", "list"],
  ["--retry-exclude <exception>", "retry.exclude_exceptions", "list"],
  ["--override-cpus <n>", "environment.override_cpus", "number"],
  ["--override-memory-mb <size>", "environment.override_memory_mb", "text"],
  ["--override-storage-mb <size>", "environment.override_storage_mb", "text"],
  ["--override-gpus <n>", "environment.override_gpus", "count"],
  ["--cpus <policy>", "environment.cpu_enforcement_policy", "text"],
  ["--memory <policy>", "environment.memory_enforcement_policy", "text"],
  ["--force-build", "environment.force_build", "switch"],
  ["--delete", "environment.delete", "switch"],
  ["--allow-agent-host <host>", "agents.*.extra_allowed_hosts", "more"],
  ["--allow-environment-host <host>", "environment.extra_allowed_hosts", "more"],
  ["--allow-verifier-host <host>", "verifier.extra_allowed_hosts", "more"],
  ["--artifact <path>", "artifacts", "list"],
  ["--extra-instruction <text>", "extra_instructions", "list"],
  ["--extra-instruction-path <file>", "extra_instruction_paths", "list"],
  ["--agent-import-path <class>", "agents.*.import_path", "text"],
  ["--disable-verification", "verifier.disable", "switch"],
  ["--install-only", "install_only", "switch"],
  ["--debug", "debug", "switch"],
  ["-q, --quiet", "quiet", "switch", "show no progress"],
];

interface SourceFlags {
  path?: string;
  dataset?: string;
  repo?: string;
  registryPath?: string;
  registryUrl?: string;
  taskGitUrl?: string;
  taskGitCommit?: string;
  override?: string[];
}

export function withJobFlags(command: CliCommand): CliCommand {
  command
    .option(
      "--repo <git-url>",
      "take the tasks from this repository, with @REF if needed; -p is then in it",
      single,
    )
    .option("-d, --dataset <name@version>", "a data set of a registry.json", single)
    .option("--registry-path <file>", "with -d: the registry.json", single);
  for (const flags of ["--registry-url <url>", "--task-git-url <url>", "--task-git-commit <sha>"])
    command.addOption(new Option(flags).argParser(single).hideHelp());
  for (const [flags, , form, description] of JOB_FLAGS) {
    const option = new Option(flags, description).hideHelp(description === undefined);
    const { parse } = forms[form];
    command.addOption(
      parse ? option.argParser(parse as (value: string, earlier: unknown) => unknown) : option,
    );
  }
  for (const flags of ["--no-force-build", "--no-delete"]) command.addOption(new Option(flags).hideHelp());
  return command
    .option("--env-file <file>", "read variables from this file", single)
    .addHelpText("after", "\nMore of Harbor's flags work too: docs/reference/cli.md lists them.");
}

/** `--override` comes last, and so wins. */
export function overridesOf(command: CliCommand): { path: string | undefined; overrides: string[] } {
  const flags = command.opts<SourceFlags>();
  const sources = sourcesOf(flags);
  const settings = JOB_FLAGS.flatMap(([spelling, key, form]) => {
    const value: unknown = command.getOptionValue(new Option(spelling).attributeName());
    return value === undefined ? [] : forms[form].settings(key, value);
  });
  return {
    path: sources.length > 0 ? undefined : flags.path,
    overrides: [...sources, ...settings, ...(flags.override ?? [])],
  };
}

/** Nothing, unless the tasks come from git or a registry. */
function sourcesOf(flags: SourceFlags): string[] {
  const { path, dataset, repo, registryPath, registryUrl, taskGitUrl, taskGitCommit } = flags;
  const fromTask = (taskGitUrl ?? taskGitCommit) !== undefined;
  const fromDataset = (repo ?? dataset ?? registryPath ?? registryUrl) !== undefined;
  if (!fromTask && !fromDataset) return [];
  const [name, version] = dataset?.split("@") ?? [];
  const datasets = [{ repo, path, name, version, registry_path: registryPath, registry_url: registryUrl }];
  const tasks = [{ path, git_url: taskGitUrl, git_commit_id: taskGitCommit }];
  return [...asIs("datasets", fromDataset ? datasets : []), ...asIs("tasks", fromTask ? tasks : [])];
}

/** As in Harbor, the file wins over the shell. */
export async function loadEnvFile(file: string, command: CliCommand): Promise<void> {
  const [{ decodeText }, { parse }] = await Promise.all([
    import("../process/libraries.js"),
    import("dotenv"),
  ]);
  const bytes = await readFile(file).catch(() =>
    command.error(`error: The file ${file} of --env-file cannot be read. Check the path.`),
  );
  const variables = parse(decodeText(bytes));
  const damaged = Object.keys(variables).find((name) => variables[name]?.includes("\ufffd"));
  if (damaged) command.error(`error: ${damaged} in ${file} is not UTF-8 text. Save the file as UTF-8.`);
  Object.assign(process.env, variables);
}

function asIs(key: string, value: unknown): string[] {
  return [`${key}=${JSON.stringify(value)}`];
}

function each(key: string, pairs: unknown, spell: (value: string) => string): string[] {
  return (pairs as string[]).map((text) => {
    const at = text.indexOf("=");
    return `${key}.${text.slice(0, at).trim()}=${spell(text.slice(at + 1).trim())}`;
  });
}

/** As Harbor reads an option: JSON, Python's `True`, `False` and `None`, or else text. */
function asOption(text: string): string {
  const python = new Map([
    ["True", "true"],
    ["False", "false"],
    ["None", "null"],
  ]).get(text);
  try {
    return JSON.stringify(JSON.parse(python ?? text));
  } catch {
    return JSON.stringify(text);
  }
}

function pair(text: string, earlier: string[] = []): string[] {
  if (!/^\s*[\w-]+\s*=/.test(text))
    throw new InvalidArgumentError("Give KEY=VALUE, with letters, digits, _ and - in the key.");
  return [...earlier, text];
}

function decimal(text: string): number {
  if (text.trim() === "" || !Number.isFinite(Number(text))) throw new InvalidArgumentError("Give a number.");
  return Number(text);
}
