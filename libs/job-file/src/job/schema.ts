import { canonicalHost } from "@benchgate/task";
import { z } from "zod";

const name = z.string().min(1);
const names = z.array(name).nullish();
const positive = z.int().positive();
const amount = z.number().nonnegative().nullish();
const multiplier = z.number().positive().nullish();
const settings = z.record(z.string(), z.unknown());
const text = z.string().regex(/^[^\0]*$/, "must not hold a NUL character");
const variables = z.record(z.string().regex(/^[^=\0]+$/), text);
/** Harbor reads YAML 1.1, in which `yes` and `no` are booleans. */
const flag = z.union([z.boolean(), z.stringbool()], "must be true or false").optional();
const refused = z.unknown().optional().describe("Refused unless it has Harbor's default");
const hosts = z
  .array(
    z.string().refine((host) => canonicalHost(host) !== null, {
      error:
        "must be a host name, a *.name pattern, an IP address or a CIDR range, with no scheme, port or path",
    }),
  )
  .optional();
const logFilters = { include_logs: names, exclude_logs: names };
const caching = { overwrite: flag, download_dir: name.nullish() };

const datasetSchema = z.strictObject({
  path: name.nullish().describe("A folder of tasks. With repo, one in that repository"),
  repo: name.nullish().describe("A git URL or GitHub's org/name, with @BRANCH, @TAG or @COMMIT if needed"),
  name: name.nullish().describe("A data set of a registry.json"),
  version: name.nullish(),
  ref: name.nullish(),
  registry_path: name.nullish(),
  registry_url: name.nullish(),
  registry: z.looseObject({ url: name.nullish(), path: name.nullish() }).nullish().describe("Old spelling"),
  adapter: name.optional().describe("An adapter, whose benchmark is converted on first use"),
  source: name.optional().describe("With adapter: where the benchmark lies"),
  options: settings.optional().describe("With adapter: its options"),
  task_names: names,
  exclude_task_names: names,
  n_tasks: positive.nullish(),
  ...caching,
});

const taskSchema = z.strictObject({
  path: name.nullish().describe("A task's folder. With git_url, one in that repository"),
  git_url: name.nullish(),
  git_commit_id: name.nullish(),
  source: name.nullish().describe("The data set that it counts in"),
  name: refused,
  ref: refused,
  ...caching,
});

const mcpServerSchema = z
  .strictObject({
    name,
    transport: z.enum(["sse", "streamable-http", "stdio", "http"]).default("sse"),
    url: name.nullish(),
    command: name.nullish(),
    args: z.array(text).default([]),
    headers: z.record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/), z.string().regex(/^[^\r\n]*$/)).default({}),
  })
  .refine(({ transport, url, command }) => (transport === "stdio" ? command : url), {
    error: "needs a command for the transport stdio, and a url for any other",
  });

const agentSchema = z.strictObject({
  name: name.nullish().describe("The default is oracle"),
  model_name: name.nullish(),
  kwargs: settings.optional().describe("The agent's options"),
  env: variables.optional(),
  override_timeout_sec: amount,
  max_timeout_sec: amount,
  override_setup_timeout_sec: z.number().positive().nullish(),
  n_concurrent: positive.nullish(),
  concurrency_group: name.nullish(),
  mcp_servers: z.array(mcpServerSchema).optional(),
  extra_allowed_hosts: hosts,
  ...logFilters,
  import_path: refused,
  base_url: refused,
  model_api_key_name: refused,
  model_api_format: refused,
  skip_model_parsing: flag,
  skills: refused,
  resume_trajectory: flag,
  load_trajectory: refused,
});

const enforcement = z
  .string()
  .toLowerCase()
  .pipe(z.enum(["auto", "limit", "ignore", "request", "guarantee"]))
  .optional();

const environmentSchema = z.strictObject({
  type: name.nullish().describe("A sandbox provider"),
  import_path: name.nullish().describe("Only benchgate:PROVIDER, as our own jobs' config.json has it"),
  kwargs: settings.optional().describe("The provider's options"),
  env: z
    .union([variables, z.array(z.string().regex(/^[^=]+=/))], "must map names to text, in quotes if need be")
    .optional(),
  force_build: flag,
  override_cpus: amount,
  override_memory_mb: z.int().nonnegative().nullish(),
  override_storage_mb: z.int().nonnegative().nullish(),
  cpu_enforcement_policy: enforcement,
  memory_enforcement_policy: enforcement,
  extra_allowed_hosts: hosts,
  delete: flag,
  stream: flag,
  suppress_override_warnings: flag,
  override_gpus: refused,
  override_tpu: refused,
  mounts: refused,
  mounts_json: refused,
  extra_docker_compose: refused,
});

const verifierSchema = z.strictObject({
  override_timeout_sec: amount,
  max_timeout_sec: amount,
  env: variables.optional(),
  extra_allowed_hosts: hosts,
  ...logFilters,
  import_path: refused,
  kwargs: refused,
  disable: flag,
});

const retrySchema = z.strictObject({
  max_retries: z.int().min(0).optional(),
  include_exceptions: names,
  exclude_exceptions: names,
  wait_multiplier: z.number().nonnegative().optional(),
  min_wait_sec: z.number().nonnegative().max(86_400).optional(),
  max_wait_sec: z.number().nonnegative().max(86_400).optional(),
});

const source = text.regex(/^(?!(.*\/)?\.\.(\/|$)).+/s, "must be a path with no ..");
const artifactSchema = z.strictObject({
  source,
  destination: text
    .regex(
      /^$|^(?!\/|(.*\/)?\.\.(\/|$)|(\.\/+)*(\.|manifest\.json)?[/.]*$)[^\\]+$/s,
      "must be a relative path with no .. or backslash, and not manifest.json",
    )
    .nullish(),
  exclude: z.array(text).optional(),
  service: name.nullish(),
});

/** A job file. The keys are Harbor's, but for a data set's `adapter`, `source` and `options`. */
export const jobFileSchema = z.strictObject({
  schema_version: z.literal(1).optional(),
  job_name: name.optional(),
  jobs_dir: name.optional(),
  n_attempts: positive.optional(),
  n_concurrent_trials: positive.optional(),
  timeout_multiplier: multiplier,
  agent_timeout_multiplier: multiplier,
  verifier_timeout_multiplier: multiplier,
  agent_setup_timeout_multiplier: multiplier,
  environment_build_timeout_multiplier: multiplier,
  retry: retrySchema.optional(),
  environment: environmentSchema.optional(),
  verifier: verifierSchema.optional(),
  agents: z.array(agentSchema).default([]),
  datasets: z.array(datasetSchema).default([]),
  tasks: z.array(taskSchema).default([]),
  artifacts: z
    .array(
      z.union(
        [source, artifactSchema],
        "must be a path with no .., or have such a source and a relative destination",
      ),
    )
    .optional(),
  extra_instruction_paths: z.array(name).optional(),
  extra_instructions: z.array(text).optional(),
  metrics: z
    .array(
      z.strictObject({
        type: z.enum(["mean", "sum", "min", "max", "uv-script"]).default("mean"),
        kwargs: settings.optional(),
      }),
    )
    .optional(),
  quiet: flag,
  debug: flag,
  skip_credential_checks: flag,
  install_only: flag,
  override_error_policy: refused,
  user_agent: refused,
  source_jobs: refused,
  plugins: z.unknown().optional(),
  orchestrator: z
    .strictObject({
      type: name.optional(),
      n_concurrent_trials: positive.optional(),
      quiet: flag,
      retry: retrySchema.optional(),
      kwargs: settings.optional(),
    })
    .nullish()
    .describe("Old spelling"),
});
export type JobFile = z.infer<typeof jobFileSchema>;
export type AgentEntry = JobFile["agents"][number];
export type Dataset = JobFile["datasets"][number];
