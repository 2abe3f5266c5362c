import type { FleetOptions } from "@benchgate/fleet";
import type { SshOptions } from "@benchgate/remote";
import { isTable } from "@benchgate/task";
import { z } from "zod";
import type { Benchgate, BenchgateOptions } from "./instance.js";
import { mustBe, optionsOf } from "./require-options.js";

/** The compiler refuses an option that is added or removed without its schema. */
type Shape<Options> = Record<keyof Required<Options>, z.ZodType>;

const required = {
  text: z.string(mustBe("a string")),
  texts: z.custom((value) => z.array(z.string()).safeParse(value).success, mustBe("an array of strings")),
};
const text = required.text.optional();
const texts = required.texts.optional();
// Each command words its own refusal of NaN and of a number out of range.
const number = z.custom((value) => typeof value === "number", mustBe("a number")).optional();
const flag = z.boolean(mustBe("true or false")).optional();
const list = z.array(z.unknown(), mustBe("an array")).optional();
const record = z.custom(isTable, mustBe("an object")).optional();
const callback = z.custom((value) => typeof value === "function", mustBe("a function")).optional();
// A signal may come from another realm or a polyfill.
const signal = z
  .custom(
    (value) => isTable(value) && "aborted" in value && "addEventListener" in value,
    mustBe("an AbortSignal"),
  )
  .optional();

const control = { signal, onEvent: callback };
const call = { ...control, config: text, trust: flag };
const variables = { allowVariables: texts, yes: flag, confirmVariables: callback };
const trials = { sandbox: text, concurrency: number };
const fleet = {
  temporal: text,
  store: text,
  fleet: optionsOf({
    namespace: text,
    taskQueue: text,
    timeoutSec: number,
    leave: signal,
  } satisfies Shape<FleetOptions>).optional(),
};
const jobFolder = { jobsDir: text, jobName: text };
const benchmark = {
  adapter: required.text,
  source: text,
  options: record,
  include: texts,
  exclude: texts,
  limit: number,
  output: text,
};
const ssh = optionsOf({
  host: required.text,
  user: required.text,
  port: number,
  key: text,
  knownHosts: text,
  timeoutSec: number,
} satisfies Shape<SshOptions>).optional();

export const INSTANCE_OPTIONS: Shape<BenchgateOptions> = {
  home: text,
  cwd: text,
  env: record,
  plugins: list,
};

export const CALL_OPTIONS: {
  [Method in keyof Benchgate]: Shape<NonNullable<Parameters<Benchgate[Method]>[0]>>;
} = {
  check: { ...call, paths: required.texts },
  run: {
    ...call,
    ...fleet,
    ...trials,
    ...jobFolder,
    ...variables,
    path: text,
    job: text,
    overrides: texts,
    agent: text,
    models: texts,
    attempts: number,
    retries: number,
  },
  prune: { ...control, olderThan: text, maxSize: text, dryRun: flag },
  resume: {
    ...call,
    ...fleet,
    ...variables,
    jobDir: required.text,
    sandbox: text,
    concurrency: number,
    taskErrors: flag,
  },
  gate: {
    ...call,
    ...fleet,
    ...trials,
    repo: text,
    pr: number,
    head: text,
    sha: text,
    base: text,
    remote: text,
    upstream: optionsOf({ url: required.text, token: text }).optional(),
    ssh,
    agents: texts,
    attempts: number,
    tasks: texts,
    confirm: flag,
    freeStagesOnly: flag,
    fallBackToLocal: flag,
    dryRun: flag,
    fresh: flag,
    lockTimeoutSec: number,
  },
  audit: { ...call, ...variables, ...trials, path: required.text },
  convert: { ...call, ...benchmark, list: flag, force: flag },
  score: {
    ...call,
    ...variables,
    ...jobFolder,
    task: required.text,
    submission: required.text,
    sandbox: text,
  },
  parity: {
    ...call,
    ...fleet,
    ...benchmark,
    ...trials,
    submission: text,
    instance: text,
    run: text,
    sweep: flag,
    published: text,
  },
  view: { ...control, path: required.text, output: text, compare: text, junit: text, csv: text },
  doctor: { ...call, ssh, repo: text, sandbox: text, call: text, image: text },
  plugins: { config: text, trust: flag },
  trust: { ...control, path: text },
};
