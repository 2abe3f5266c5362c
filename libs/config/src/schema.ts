import { baseImageSchema, priceSchema, privateHostProblem, severitySchema } from "@benchgate/task";
import { z } from "zod";

const fraction = z.number().min(0).max(1);
const optionsByName = z.record(z.string(), z.record(z.string(), z.unknown())).default({});

/** Dollars limit hosted models, and tokens the models that have no known price. Null lifts a limit. */
const limit = z.number().positive().nullable().optional();
const budgetSchema = z.strictObject({
  trialUsd: limit.describe("Dollars for a trial, estimates included"),
  runUsd: limit.describe("Dollars for the whole job or gate"),
  trialTokens: limit.describe("Input and output tokens for a trial, on models with no known price"),
  runTokens: limit.describe("Such tokens for the whole job or gate"),
});

const privateHostSchema = z.string().superRefine((entry, context) => {
  const message = privateHostProblem(entry);
  if (message !== null) context.addIssue({ code: "custom", message });
});

const gateSchema = z.strictObject({
  oracleMin: fraction.default(1).describe("The oracle fails a task under this reward"),
  nopMax: fraction.default(0.5).describe("nop fails a task at or over this reward"),
  audit: z.boolean().default(true).describe("Whether tasks that pass the oracle and nop are audited"),
  allowNoOracle: z.boolean().default(false).describe("Whether a task may declare that it has no oracle"),
  agentTimeoutSec: z
    .number()
    .positive()
    .default(3600)
    .describe("An agent's time limit in a gate or an audit, where its task sets none"),
  agents: z
    .array(z.string().min(1))
    .optional()
    .describe("The paid agents, each name or name:model. An empty list means none"),
  attempts: z.int().positive().default(1).describe("Attempts of each paid agent at each task"),
  maxAttempts: z
    .int()
    .positive()
    .default(5)
    .describe("The most attempts that a flag or a comment may ask for"),
  maxPaidTasks: z
    .int()
    .min(0)
    .default(5)
    .describe("With more changed tasks, paid agents wait until tasks are named or confirmed"),
  baseline: z.string().min(1).default("finance-zero").describe("The agent that a hard task should defeat"),
  baselineMax: fraction
    .default(0.9)
    .describe("A task may be too easy if the baseline's mean is at or over this"),
  tooEasy: severitySchema
    .default("warning")
    .describe("error fails such a task, and lets none pass unmeasured"),
  budget: budgetSchema
    .default({})
    .describe("Over the top-level budget. Unset limits are 10 and 50 dollars, and 10 and 50 million tokens"),
  variables: z
    .array(z.string())
    .default([])
    .describe("The host's variables that a task's templates may read"),
});

const auditSchema = z.strictObject({
  repeats: z.int().positive().default(3).describe("How often the oracle runs, to see whether it is flaky"),
  probes: z.boolean().default(true).describe("Whether the cheat probes run"),
  probeMargin: fraction
    .default(0.5)
    .describe("A probe that only writes outputs fails a task if it beats nop by this"),
  mutants: z.int().min(0).default(12).describe("The most mutants of a task"),
  seed: z.int().default(1).describe("Chooses the mutants"),
});

const capacitySchema = z.strictObject({
  cpus: limit.describe(
    "The CPUs that running trials may declare together. The default is the machine's; null lifts it",
  ),
  memoryMb: limit.describe(
    "The memory that running trials may declare together. The default is the machine's; null lifts it",
  ),
  minFreeDiskMb: z.number().min(0).default(200).describe("No trial starts with less free disk than this"),
  providers: z
    .partialRecord(z.enum(["anthropic", "gemini", "openai"]), z.int().positive())
    .default({})
    .describe("Trials at a time, by their model's provider"),
});

/** The content of `benchgate.yaml`. */
export const configSchema = z.strictObject({
  tasksDir: z.string().min(1).default("tasks").describe("The folder that holds the tasks, at any depth"),
  ignorePaths: z
    .array(z.string().min(1))
    .default([])
    .describe("Globs of folders and links that a gate does not take for tasks, such as fixtures"),
  plugins: z
    .array(z.string().min(1))
    .default([])
    .describe("Files and folders, from this file's folder, and packages. They run on the host"),
  sandbox: z
    .string()
    .min(1)
    .default("auto")
    .describe("A sandbox provider, or auto: docker if an engine answers, else local for your own tasks"),
  concurrency: z.int().positive().default(4).describe("Trials at a time"),
  capacity: capacitySchema.prefault({}),
  retries: z.int().min(0).default(1).describe("How often a trial that failed on our side is run again"),
  network: z
    .enum(["task", "proxy", "agent-offline", "off"])
    .default("task")
    .describe(
      "The task's own policy; that, through the egress proxy; that, with the agent offline; or none, for builds too",
    ),
  networkGuard: z
    .enum(["auto", "always", "off"])
    .default("auto")
    .describe("Keeps tasks from the host and private networks: other people's tasks, all tasks, or none"),
  privateHosts: z
    .array(privateHostSchema)
    .default([])
    .describe("Private names, addresses and CIDR ranges that guarded tasks may reach, such as a mirror"),
  allowVariables: z
    .array(z.string().min(1))
    .default([])
    .describe("The host's variables that other people's tasks may read outside a gate"),
  budget: budgetSchema.default({}).describe("Limits on what a trial and a run spend on models"),
  prices: z.record(z.string(), priceSchema).default({}).describe("By model, over the built-in prices"),
  passCredentials: z
    .boolean()
    .default(false)
    .describe("Puts the real key in the sandbox, unmetered. Gates refuse it"),
  images: z.record(z.string(), baseImageSchema).default({}).describe("What stands behind an image's name"),
  verifier: z.string().min(1).default("test-script").describe("The verifier of tasks that name none"),
  separateVerifier: z
    .boolean()
    .default(false)
    .describe("Runs every task's tests in a fresh sandbox that gets only its artifacts"),
  rewardKey: z.string().optional().describe("The key of reward.json that is the reward"),
  rules: z
    .record(z.string(), z.enum(["error", "warning", "off"]))
    .default({})
    .describe("Severities by rule"),
  audit: auditSchema.prefault({}),
  gate: gateSchema.prefault({}),
  options: z
    .strictObject({
      adapters: optionsByName,
      agents: optionsByName,
      sandboxes: optionsByName,
      verifiers: optionsByName,
      checks: optionsByName,
      stages: optionsByName,
    })
    .prefault({})
    .describe("Options for what plugins add, by kind and name"),
});

export type Config = z.infer<typeof configSchema>;
