import { z } from "zod";
import { canonicalHost } from "../network/hosts.js";
import { isStepName, stepKey } from "./step-names.js";

const seconds = z.number().positive("must be over 0");
const amount = z.number().nonnegative("must not be negative");
const count = z.int("must be a whole number").nonnegative("must not be negative");
const text = z.string().regex(/^[^\0]*$/, "must not hold a NUL character");
const filled = text.min(1, "must not be empty");
const user = text.regex(/^\S*$/, "must be a name or a UID").optional();
const service = z.string().trim().default("main");
const variables = z.record(z.string().regex(/^[^=\0]+$/), text).default({});
const climbs = (path: string): boolean => path.split("/").includes("..");

const host = z.string().refine((value) => canonicalHost(value) !== null, {
  error: "must be a host name, a *.name pattern, an IP address or a CIDR range, with no scheme, port or path",
});

const network = {
  network_mode: z.enum(["public", "no-network", "allowlist"]).optional(),
  allowed_hosts: z.array(host).optional(),
};

export type NetworkKeys = z.infer<z.ZodObject<typeof network>>;

function checkNetwork({ network_mode, allowed_hosts = [] }: NetworkKeys, context: z.RefinementCtx): void {
  if (network_mode === "allowlist" || allowed_hosts.length === 0) return;
  context.addIssue({ code: "custom", path: ["allowed_hosts"], message: 'needs network_mode = "allowlist"' });
}

const healthcheck = z.object({
  command: filled,
  interval_sec: amount.default(5),
  timeout_sec: seconds.default(30),
  start_period_sec: amount.default(0),
  start_interval_sec: amount.default(5),
  retries: count.default(3),
});

const header = z.string().regex(/^[^\r\n]*$/, "must be on one line");

const mcpServer = z
  .object({
    name: filled,
    transport: z.enum(["sse", "streamable-http", "stdio", "http"]).default("sse"),
    url: text.optional(),
    command: text.optional(),
    args: z.array(text).default([]),
    headers: z.record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/), header).default({}),
  })
  .superRefine(({ transport, url, command, headers }, context) => {
    const refuse = (key: string, message: string): void =>
      context.addIssue({ code: "custom", path: [key], message });
    if (transport !== "stdio" && !url) refuse("url", `is needed for the transport ${transport}`);
    if (transport === "stdio" && !command) refuse("command", "is needed for the transport stdio");
    if (transport === "stdio" && Object.keys(headers).length > 0)
      refuse("headers", "must not be set for stdio");
  });

const environment = z
  .object({
    build_timeout_sec: seconds.default(600),
    docker_image: text.regex(/^\S*$/, "must be an image's name, with no spaces").optional(),
    os: z.enum(["linux", "windows"]).default("linux"),
    cpus: amount.optional(),
    memory_mb: count.optional(),
    memory: count.optional(),
    storage_mb: count.optional(),
    storage: count.optional(),
    gpus: count.default(0),
    gpu_types: z.array(text).default([]),
    tpu: z.unknown().optional(),
    ...network,
    allow_internet: z.boolean().optional(),
    workdir: text.regex(/^$|^([A-Za-z]:)?[/\\]/, "must be an absolute path").optional(),
    skills_dir: text.optional(),
    env: variables,
    healthcheck: healthcheck.optional(),
    mcp_servers: z.array(mcpServer).default([]),
  })
  .superRefine(checkNetwork)
  .superRefine((table, context) => {
    for (const old of ["memory", "storage"] as const) {
      const current = table[`${old}_mb`];
      if (table[old] === undefined || current === undefined || table[old] === current) continue;
      context.addIssue({
        code: "custom",
        path: [old],
        message: `must go, or agree with ${old}_mb = ${current}`,
      });
    }
  });

const collectHook = z.object({ command: filled, service, timeout_sec: seconds.default(60), user });

const agent = z.object({ timeout_sec: seconds.optional(), user, ...network }).superRefine(checkNetwork);

const verifier = z
  .object({
    timeout_sec: seconds.optional(),
    user,
    env: variables,
    ...network,
    environment_mode: z.enum(["shared", "separate"]).optional(),
    environment: environment.optional(),
    collect: z.array(collectHook).default([]),
  })
  .superRefine(checkNetwork)
  .refine((table) => table.environment_mode !== "shared" || !table.environment, {
    path: ["environment_mode"],
    error: 'must be "separate", since there is a [verifier.environment]',
  });

function isDestination(path: string): boolean {
  const names = path.split("/").filter((name) => name !== "" && name !== ".");
  const isRelative = !path.startsWith("/") && !path.includes("\\") && !climbs(path);
  return path === "" || (isRelative && names.length > 0 && names.join("/") !== "manifest.json");
}

const artifact = z.object({
  source: filled.refine((path) => !climbs(path), "must not hold .."),
  destination: text
    .refine(isDestination, "must be a relative path with no .. or backslash, and not manifest.json")
    .optional(),
  exclude: z.array(text).default([]),
  service,
});

const step = z.object({
  name: z
    .string()
    .refine(
      isStepName,
      "must be a folder's name on any system, with none of <>:\"/\\|?* and no dot or space at its end",
    ),
  agent: agent.prefault({}),
  verifier: verifier.prefault({}),
  min_reward: z
    .union([z.number(), z.record(z.string(), z.number())], "must be a number, or a table of numbers")
    .optional(),
  healthcheck: healthcheck.optional(),
  artifacts: z.array(artifact).default([]),
});

const MOST_STEPS = 500;

const steps = z
  .array(step)
  .max(MOST_STEPS, `is over the limit of ${MOST_STEPS} steps. Split the task`)
  .superRefine((list, context) => {
    const seen = new Set<string>();
    for (const [index, { name }] of list.entries()) {
      if (seen.has(stepKey(name)))
        context.addIssue({
          code: "custom",
          path: [index, "name"],
          message: "must differ from the other steps' names, in more than case",
        });
      seen.add(stepKey(name));
    }
  });

const packageInfo = z.object({
  name: text.regex(
    /^(?!.*\.\.)[a-z0-9][\w.-]*\/[a-z0-9][\w.-]*$/i,
    "must be org/name, in letters, digits, - _ and .",
  ),
  version: filled.optional(),
  description: z.string().optional(),
  authors: z.array(z.object({ name: z.string(), email: z.string().optional() })).optional(),
  keywords: z.array(z.string()).optional(),
});

/** `task.toml` once it is tidied. What is `unknown` here is refused whole, so its content is not read. */
export const configSchema = z.object({
  schema_version: z.string().optional(),
  version: z.string().optional(),
  source: z.string().optional(),
  task: packageInfo.optional(),
  metadata: z
    .looseObject({
      benchgate: z
        .object({
          no_oracle: z.boolean().optional(),
          verifier: z.string().optional(),
          waive: z.record(z.string(), filled).optional(),
        })
        .optional(),
    })
    .default({}),
  environment: environment.prefault({}),
  agent: agent.prefault({}),
  verifier: verifier.prefault({}),
  solution: z.object({ env: variables }).prefault({}),
  artifacts: z.array(artifact).default([]),
  steps: steps.default([]),
  multi_step_reward_strategy: z.enum(["mean", "final"]).optional(),
});

export type Config = z.infer<typeof configSchema>;
export type StepConfig = Config["steps"][number];
