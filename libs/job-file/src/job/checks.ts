import type { Dataset, JobFile } from "./schema.js";
import type { Problem } from "../yaml/problems.js";

/** By a key's path, in which `*` stands for each entry of a list: what to say if it is not at Harbor's default. */
type Table = Readonly<Record<string, string>>;

const PLUGIN = "Python classes do not load here. Write it as a plugin, and name that.";
const GATEWAY =
  "Models are reached through the gateway, which reads the providers' own variables. Export those, such as ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL.";
const HUB = "Harbor's hub cannot be read. Fetch it with harbor download, and give its folder as path.";
const OWN_HARBOR = "Remove it, or run this job with Harbor.";

/** The keys that stop a job, since a score could differ if they were ignored. */
export const REFUSED: Table = {
  install_only: OWN_HARBOR,
  user_agent: OWN_HARBOR,
  source_jobs: OWN_HARBOR,
  override_error_policy:
    "An error's owner decides whether it is scored. For retries, use retry.include_exceptions.",
  "agents.*.import_path": PLUGIN,
  "agents.*.base_url": GATEWAY,
  "agents.*.model_api_key_name": GATEWAY,
  "agents.*.model_api_format": GATEWAY,
  "agents.*.skip_model_parsing": OWN_HARBOR,
  "agents.*.skills": "Put the skills in the task's image, and set [environment].skills_dir.",
  "agents.*.resume_trajectory": OWN_HARBOR,
  "agents.*.load_trajectory": OWN_HARBOR,
  "environment.override_gpus": OWN_HARBOR,
  "environment.override_tpu": OWN_HARBOR,
  "environment.mounts": "Copy the files into the task's image.",
  "environment.mounts_json": "Copy the files into the task's image.",
  "environment.extra_docker_compose": "Put the services in the task's docker-compose.yaml.",
  "verifier.import_path": PLUGIN,
  "verifier.kwargs": "A verifier's options go under options.verifiers in benchgate.yaml.",
  "verifier.disable": OWN_HARBOR,
  "tasks.*.name": HUB,
  "tasks.*.ref": HUB,
};

const ALL_LOGS = "every log is kept";
const CACHED = "tasks from git are kept by commit under BENCHGATE_HOME";

/** The keys that are ignored with a warning, since they change no score. */
export const IDLE: Table = {
  debug: "set BENCHGATE_DEBUG=1 for stack traces",
  skip_credential_checks: "a key is looked for when its trial starts",
  plugins: "Harbor ignores it too",
  "orchestrator.kwargs": "Harbor ignores it too",
  "environment.stream": "logs are in each trial's folder",
  "environment.suppress_override_warnings": "Harbor ignores it too",
  "agents.*.include_logs": ALL_LOGS,
  "agents.*.exclude_logs": ALL_LOGS,
  "verifier.include_logs": ALL_LOGS,
  "verifier.exclude_logs": ALL_LOGS,
  "datasets.*.overwrite": CACHED,
  "datasets.*.download_dir": CACHED,
  "tasks.*.overwrite": CACHED,
  "tasks.*.download_dir": CACHED,
};

/** What stops a job that fits the schema. */
export function problemsOf(job: JobFile): Problem[] {
  const { environment = {} } = job;
  const problems: Problem[] = [];
  const report = (key: string, message: string): void =>
    void problems.push({ path: key.split("."), message });
  const refuse = (key: string, fix: string): void =>
    report(key, `cannot be honoured, and a score without it could be wrong. ${fix}`);
  for (const [key, fix] of listed(job, REFUSED)) refuse(key, fix);
  if (/^(?!benchgate:)./.test(environment.import_path ?? "")) refuse("environment.import_path", PLUGIN);
  for (const key of ["cpu_enforcement_policy", "memory_enforcement_policy"] as const)
    if (["request", "guarantee"].includes(environment[key] ?? ""))
      refuse(`environment.${key}`, "Use auto, limit or ignore.");
  for (const [index, problem] of job.datasets.map(datasetProblem).entries())
    if (problem) report(`datasets.${index}`, problem);
  for (const [index, task] of job.tasks.entries()) {
    if (!task.path && !task.name) report(`tasks.${index}`, "needs a path.");
    if (task.git_commit_id && !task.git_url) report(`tasks.${index}.git_commit_id`, "needs git_url.");
  }
  for (const [index, { concurrency_group: group, n_concurrent: limit }] of job.agents.entries()) {
    const first = job.agents.find((other) => other.concurrency_group === group);
    if (group && (!limit || limit !== first?.n_concurrent))
      report(`agents.${index}.concurrency_group`, "needs the same n_concurrent in each of its entries.");
  }
  return problems;
}

function datasetProblem(dataset: Dataset): string | undefined {
  const { path, repo, name, version, ref, adapter, source, options } = dataset;
  const registries = [dataset.registry_path, dataset.registry_url].filter(Boolean).length;
  if (adapter ? (path ?? repo ?? name) : (source ?? options))
    return "adapter goes with source and options, and not with path, repo or name.";
  if (!(adapter ?? path ?? repo ?? name)) return "set one of path, repo, name and adapter.";
  if (path && name) return "set either path or name.";
  if (ref ?? name?.includes("/")) return `${HUB} A git ref goes after @ in repo.`;
  if (!name && (version || registries > 0)) return "version, registry_path and registry_url need a name.";
  if (dataset.registry_url && (repo ?? dataset.registry_path))
    return "registry_url goes with neither repo nor registry_path.";
  if (name && !repo && registries === 0)
    return `${HUB} Or name a registry.json with registry_path or registry_url.`;
  return undefined;
}

/** A warning for each key that is set and has no effect. */
export function warningsOf(job: JobFile): string[] {
  const idle = listed(job, IDLE);
  if (job.environment?.delete === false)
    idle.push(["environment.delete", "sandboxes are always removed, and images kept"]);
  if ((job.orchestrator?.type ?? "local") !== "local")
    idle.push(["orchestrator.type", "Harbor ignores it too"]);
  for (const [index, { type }] of (job.metrics ?? []).entries())
    if (type === "uv-script")
      idle.push([`metrics.${index}`, "a uv-script is not run. Each trial's rewards are in its result.json"]);
  return idle.map(([key, reason]) => `${key} has no effect: ${reason}.`);
}

function listed(job: JobFile, table: Table): [key: string, text: string][] {
  return Object.entries(table).flatMap(([pattern, text]) =>
    keysSet(job, pattern.split("."), []).map((key): [string, string] => [key, text]),
  );
}

/** The default of every key in the tables is null, false, 0 or empty. */
function keysSet(value: unknown, [next, ...rest]: string[], path: string[]): string[] {
  if (!value || (typeof value === "object" && Object.keys(value).length === 0)) return [];
  if (next === undefined) return [path.join(".")];
  return Object.entries(value).flatMap(([key, inner]) =>
    next === "*" || key === next ? keysSet(inner, rest, [...path, key]) : [],
  );
}
