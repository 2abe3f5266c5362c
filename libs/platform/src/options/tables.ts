import type { Benchgate, BenchgateOptions } from "../methods.js";
import type { Rules } from "./rules.js";

const control = { signal: "signal", onEvent: "function" } as const;
const call = { ...control, config: "text", trust: "flag" } as const;
const variables = { allowVariables: "texts", yes: "flag", confirmVariables: "function" } as const;
const trials = { sandbox: "text", concurrency: "number" } as const;
const fleet = {
  temporal: "text",
  store: "text",
  fleet: { namespace: "text", taskQueue: "text", timeoutSec: "number", leave: "signal" },
} as const;
const jobFolder = { jobsDir: "text", jobName: "text" } as const;
const benchmark = {
  adapter: "text!",
  source: "text",
  options: "record",
  include: "texts",
  exclude: "texts",
  limit: "number",
  output: "text",
} as const;
const ssh = {
  host: "text!",
  user: "text!",
  port: "number",
  key: "text",
  knownHosts: "text",
  timeoutSec: "number",
} as const;

export const INSTANCE_OPTIONS: Rules<BenchgateOptions> = {
  home: "text",
  cwd: "text",
  env: "record",
  plugins: "list",
};

export const CALL_OPTIONS: {
  [Method in keyof Benchgate]: Rules<NonNullable<Parameters<Benchgate[Method]>[0]>>;
} = {
  check: { ...call, paths: "texts!" },
  run: {
    ...call,
    ...fleet,
    ...trials,
    ...jobFolder,
    ...variables,
    path: "text",
    job: "text",
    overrides: "texts",
    agent: "text",
    models: "texts",
    attempts: "number",
    retries: "number",
  },
  prune: { ...control, olderThan: "text", maxSize: "text", dryRun: "flag" },
  resume: {
    ...call,
    ...fleet,
    ...variables,
    jobDir: "text!",
    sandbox: "text",
    concurrency: "number",
    taskErrors: "flag",
  },
  gate: {
    ...call,
    ...fleet,
    ...trials,
    repo: "text",
    pr: "number",
    head: "text",
    sha: "text",
    base: "text",
    remote: "text",
    upstream: { url: "text!", token: "text" },
    ssh,
    agents: "texts",
    attempts: "number",
    tasks: "texts",
    confirm: "flag",
    freeStagesOnly: "flag",
    fallBackToLocal: "flag",
    dryRun: "flag",
    fresh: "flag",
    lockTimeoutSec: "number",
  },
  audit: { ...call, ...variables, ...trials, path: "text!" },
  convert: { ...call, ...benchmark, list: "flag", force: "flag" },
  score: { ...call, ...variables, ...jobFolder, task: "text!", submission: "text!", sandbox: "text" },
  parity: {
    ...call,
    ...fleet,
    ...benchmark,
    ...trials,
    submission: "text",
    instance: "text",
    run: "text",
    sweep: "flag",
    published: "text",
  },
  view: { ...control, path: "text!", output: "text", compare: "text", junit: "text", csv: "text" },
  doctor: { ...call, ssh, repo: "text", sandbox: "text", call: "text", image: "text" },
  plugins: { config: "text", trust: "flag" },
  trust: { ...control, path: "text" },
};
