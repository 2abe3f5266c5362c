// The public API of benchgate. `npm run api` writes this file from the source.
/// <reference types="node" />
import type { Readable } from "node:stream";
import type { StandardSchemaV1 } from "@standard-schema/spec";

/** Turns an outside benchmark into task folders. */
export interface Adapter {
  /** `source` is where the benchmark lies on this machine. With null, the adapter fetches a pinned copy. */
  open(source: string | null, signal: AbortSignal): Promise<Benchmark>;
}

export interface Agent {
  readonly version: string;
  /** It costs nothing to run and takes no model. Only such an agent may run in a gate's free stages. */
  readonly free?: boolean;
  readonly defaultModel?: string;
  /** For an agent that calls a model. It throws a usage error for a model that it cannot take. */
  needs?(model: string): ModelNeeds;
  readonly callsFromSandbox?: boolean;
  /** Host folders that its sandbox must see. */
  mounts?(signal: AbortSignal): Promise<readonly Mount[]>;
  /**
   * Readies the sandbox, outside the task's time limit. It may return variables, which `run` gets as
   * `prepared`. A rejection is never a score.
   */
  setUp?(context: AgentContext): Promise<Variables | undefined>;
  /** A rejection ends the trial as an error, unverified. What is the submission's own fault is a mark. */
  run(context: AgentContext, prepared: Variables): Promise<AgentOutcome>;
}

export interface AgentContext {
  /** Of a multi-step task, the present step: `setUp` and `run` are called for each, on one sandbox. */
  task: Task;
  /** Its commands run as the task's agent user unless they name another, and are killed when time is up. */
  sandbox: Sandbox;
  /** As the user named it, or the agent's default. */
  model: string | null;
  /** Null unless the agent has `needs`. */
  access: ModelAccess | null;
  /** With `score`: the host folder that stands for the agent's work, unless the verifier reads it itself. */
  submission: string | null;
  /** False if the agent's phase has no network or an allow-list. Web tools should then be turned off. */
  online: boolean;
  /** Fills `${VAR}` templates from the host's variables that this run allows. */
  resolveVariables(variables: Variables): Variables;
  /**
   * Adds a step to `agent/trajectory.json`, which starts with the instruction and is saved however the trial
   * ends. A step may still be changed afterwards, as when its tools' results come.
   */
  record(step: TrajectoryStep): void;
  /** The trial's `agent/` folder on the host. The sandbox's `/logs/agent` is copied into it afterwards. */
  logsDir: string;
  /** Aborted when time is up, the provider fails, a budget is spent or the run is interrupted. Let its reason through. */
  signal: AbortSignal;
}

export interface AgentOutcome {
  /** How the agent ended, if not well: `agent-exit`, `no-actions`, `out-of-memory`. It is still verified. */
  marks: Note[];
}

export interface Artifact {
  source: string;
  destination: string | null;
  exclude: readonly string[];
  /** The side service that has it, unless `main` does. */
  service?: string;
}

/** What running a task against its own verifier showed. The findings drawn from it are the task's. */
export interface Audit {
  /** One for each repeat. Null is an error of the task's */
  oracleRewards: (number | null)[];
  nopReward: number | null;
  probes: {
    name: string;
    /** blocked: by the harness. failed: against the task's tests */
    outcome: "blocked" | "failed" | "not-applicable" | "won";
    reward: number | null;
    /** With a separate verifier sandbox, where the probe won without one */
    separateReward: number | null;
    /** Which files a winning probe used */
    detail?: string;
  }[];
  /** How the oracle does with a separate verifier sandbox. Null if that was not tried */
  separateVerifier: {
    oracleReward: number | null;
    /** What crossed */
    artifacts: string[];
  } | null;
  mutants: {
    total: number;
    killed: number;
    survivors: string[];
    /** Why there are none, if so */
    notApplicable: string | null;
  };
  /** True if an earlier gate's audit stands for this one */
  cached?: boolean;
}

export interface AuditedTask {
  name: string;
  path: string;
  ok: boolean;
  findings: Finding[];
  waived: Waived[];
  /** One for each repeat. Null is an error of the task's */
  oracleRewards: (number | null)[];
  nopReward: number | null;
  probes: {
    name: string;
    /** blocked: by the harness. failed: against the task's tests */
    outcome: "blocked" | "failed" | "not-applicable" | "won";
    reward: number | null;
    /** With a separate verifier sandbox, where the probe won without one */
    separateReward: number | null;
    /** Which files a winning probe used */
    detail?: string;
  }[];
  /** How the oracle does with a separate verifier sandbox. Null if that was not tried */
  separateVerifier: {
    oracleReward: number | null;
    /** What crossed */
    artifacts: string[];
  } | null;
  mutants: {
    total: number;
    killed: number;
    survivors: string[];
    /** Why there are none, if so */
    notApplicable: string | null;
  };
  /** Why the audit could not finish */
  error: Failure | null;
  /** True if an earlier gate's audit stands for this one */
  cached?: boolean;
}

export interface AuditOptions extends CallOptions, VariableOptions {
  /** A task, or a folder of tasks. */
  path: string;
  sandbox?: string | undefined;
  concurrency?: number | undefined;
}

export interface AuditOutput {
  schemaVersion: 1;
  /** The folder that holds this result and the logs of the audit's trials */
  runDir: string;
  /** What holds for the tasks together, and is said once */
  findings: Finding[];
  tasks: AuditedTask[];
  configuration?: Configuration;
}

/** What stands behind an image name that tasks build on. */
export interface BaseImage {
  /** Build it first. Both paths are relative to the repository's root */
  build?: {
    dockerfile: string;
    context: string;
    timeoutSec?: number;
  };
  /** Use this image instead */
  image?: string;
  /** On the local provider, use this folder as the image's files */
  root?: string;
}

/** Keyed by the name as a `FROM` line or `docker_image` gives it. */
export type BaseImages = Readonly<Record<string, BaseImage>>;

/** Each method gives what the command of its name prints with `--json`. */
export interface Benchgate {
  check(options: CheckOptions): Promise<CheckOutput>;
  /** Rejects only if the job cannot start. A trial's failure is in its result. */
  run(options: RunOptions): Promise<RunOutput>;
  /** Runs the trials of a job that have no result, or that failed on our side. */
  resume(options: ResumeOptions): Promise<RunOutput>;
  /** Rejects only for bad options, a `config` that is not trusted, or a broken plugin of the instance. Every other ending is a result with a verdict. */
  gate(options: GateOptions): Promise<GateOutput>;
  audit(options: AuditOptions): Promise<AuditOutput>;
  convert(options: ConvertOptions): Promise<ConvertOutput>;
  score(options: ScoreOptions): Promise<RunOutput>;
  parity(options: ParityOptions): Promise<ParityOutput>;
  view(options: ViewOptions): Promise<ViewOutput>;
  doctor(options?: DoctorOptions): Promise<DoctorOutput>;
  prune(options?: PruneOptions): Promise<PruneOutput>;
  plugins(options?: { config?: string; trust?: boolean }): Promise<PluginsOutput>;
  /** Accepts a configuration's plugins and risky settings, or a job file, as they now are. */
  trust(options?: TrustOptions): Promise<TrustOutput>;
}

/** A failure that we can explain. Its message is shown alone, so it names the cause and the fix. */
export declare class BenchgateError extends Error {
  readonly owner: Owner;
  readonly kind: string;
  readonly name = "BenchgateError";
  readonly [brand] = true;
  constructor(owner: Owner, kind: string, message: string, options?: ErrorOptions);
  toJSON(): Failure;
}

/** Progress, as plain data that can cross a process or a network. */
export type BenchgateEvent =
  | {
      type: "notice";
      message: string;
    }
  | {
      type: "gate-started";
      runId: string;
      headSha: string;
      baseSha: string;
      configuration?: Configuration;
      taskPaths: string[];
    }
  | {
      type: "stage-finished";
      stage: string;
      tasks: GatedTask[];
    }
  | {
      type: "compared";
      comparison: Comparison;
      done: number;
      total: number;
      secondsLeft: number | null;
    }
  | {
      type: "audit-progress";
      taskPath: string;
      step: string;
      done: number;
    }
  | {
      type: "trials-queued";
      count: number;
    }
  | {
      type: "trial-phase";
      trial: TrialIdentity;
      phase: Phase;
    }
  | {
      type: "trial-finished";
      trial: Trial;
    };

export interface BenchgateOptions {
  /** Where mirrors, locks, caches and gate runs go. The default is `BENCHGATE_HOME`, else the user's cache folder. */
  home?: string | undefined;
  /** What relative paths start from. */
  cwd?: string | undefined;
  /** The default is this process's environment. */
  env?: Readonly<Record<string, string | undefined>> | undefined;
  /** For every call, beside those that its `benchgate.yaml` lists. */
  plugins?: readonly PluginSource[] | undefined;
}

export interface Benchmark {
  readonly version: string;
  /** Upstream's ids, in a stable order. */
  readonly instances: readonly string[];
  /** The same source and options give the same bytes. A rejection loses this instance alone. */
  convert(instance: string): Promise<TaskFiles>;
  /** By verifier: options that follow from the adapter's, for jobs and parity runs that name the adapter. */
  readonly verifierOptions?: Readonly<Record<string, Record<string, unknown>>>;
  /** What `parity` needs. */
  readonly upstream?: Upstream;
}

/** Which benchmark, and which of its instances. Globs match an instance's id or its task's name. */
interface BenchmarkOptions extends Selection {
  adapter: string;
  /** Where the benchmark lies. Without it, the adapter fetches a pinned copy. */
  source?: string | undefined;
  /** The adapter's options, over the configuration's. */
  options?: Readonly<Record<string, unknown>> | undefined;
}

declare const brand: unique symbol;

/** A new instance of one of benchgate's own, such as the sandbox provider `local`, for a plugin to build on. It can be spread. */
export declare function builtIn<K extends Kind>(
  kind: K,
  name: string,
  services: Services,
  options?: unknown,
): Promise<Kinds[K]>;

/** What every call takes. */
export interface CallOptions {
  /** A `benchgate.yaml` to use in place of the repository's. */
  config?: string | undefined;
  /** Takes the checkout as the user's own for this call: its plugins, its risky settings and its tasks. */
  trust?: boolean | undefined;
  /** Stops the call. Its sandboxes are removed, and unfinished trials end with the error `interrupted`. */
  signal?: AbortSignal | undefined;
  onEvent?: ((event: BenchgateEvent) => void) | undefined;
}

export interface Check {
  readonly severity: Severity;
  /** Also called for a task that does not load, so that one run reports all that is wrong. */
  run(reading: TaskReading, context: CheckContext): Promise<Problem[]>;
}

/** What a check may know of the repository around a task. */
export interface CheckContext {
  images: BaseImages;
  /**
   * The base branch's tasks in a gate, and otherwise those that are checked with it or lie in the tasks
   * folder. The task itself is not among them. The items are the same objects for every task of a run.
   */
  otherTasks(): Promise<readonly OtherTask[]>;
}

export interface CheckedTask {
  name: string;
  path: string;
  ok: boolean;
  findings: Finding[];
  waived: Waived[];
}

export interface CheckOptions extends CallOptions {
  /** Tasks, or folders of tasks. */
  paths: readonly string[];
}

export interface CheckOutput {
  schemaVersion: 1;
  tasks: CheckedTask[];
  /** Those of the paths, each once */
  configurations?: Configuration[];
}

export interface CollectHook {
  command: string;
  timeoutSec: number;
  user: string | null;
  /** The side service that it runs in, unless it runs in `main`. */
  service?: string;
}

export interface Comparison {
  instance: string;
  submission: string | null;
  outcome: "agree" | "differ" | "error" | "upstream-aborted";
  ours: {
    reward: number;
    passed: number;
    total: number;
  } | null;
  upstream: {
    reward: number;
    passed: number;
    total: number;
  } | null;
  differences: {
    test: string;
    ours: string[];
    upstream: string[];
  }[];
  /** Why upstream gave no result */
  upstreamAborted: string | null;
  /** Why our side has no result, or the two cannot be compared */
  error: Failure | null;
}

/** What can be known of a Compose file before a run gives it variables. Paths are relative to the task. */
export interface ComposeFile {
  file: string;
  /** The services that start beside `main`. */
  sideServices: readonly string[];
  /** Whether an agent's work may lie outside the files of `main`: in side services, or in volumes. */
  hasOuterState: boolean;
  variables: readonly ComposeVariable[];
  /** What `run` honours and a gate refuses. */
  ownOnly: readonly Finding[];
}

/** A variable of the host that a Compose file reads. */
export interface ComposeVariable {
  name: string;
  /** `required` as in `${NAME:?}`, `optional` if it has a default, and otherwise `wanted`. */
  need: "required" | "wanted" | "optional";
  file: string;
  line: number;
}

/** The `benchgate.yaml` that a result was made with. Results of release 0.1.0 do not say. */
export interface Configuration {
  /** A file on disk; the base branch's; the layout of a pull request that mends that one; or none */
  source: "base" | "defaults" | "file" | "head";
  /** Its path on disk, or in the commit. Null for the defaults */
  file: string | null;
  /** The commit in which a gate looked for it */
  commit: string | null;
}

/** Compose's keys that go to the container as they are. Only those that a service sets are present. */
export interface ContainerSettings {
  user?: string;
  hostname?: string;
  restart?: string;
  init?: boolean;
  tty?: boolean;
  stdinOpen?: boolean;
  readOnly?: boolean;
  shmBytes?: number;
  pidsLimit?: number;
  /** Mount options by path. */
  tmpfs?: Variables;
  capAdd?: readonly string[];
  capDrop?: readonly string[];
  privileged?: boolean;
  securityOptions?: readonly string[];
  devices?: readonly string[];
  sysctls?: Variables;
  ulimits?: Readonly<
    Record<
      string,
      {
        soft: number;
        hard: number;
      }
    >
  >;
  /** As `name:address`. */
  extraHosts?: readonly string[];
  dns?: readonly string[];
  groups?: readonly string[];
}

export interface ConvertOptions extends CallOptions, BenchmarkOptions {
  /** The folder for the tasks. */
  output?: string | undefined;
  /** Only lists the instances. */
  list?: boolean | undefined;
  /** Replaces tasks that were edited since they were converted. */
  force?: boolean | undefined;
}

export interface ConvertOutput {
  tasks: {
    /** Upstream's id */
    instance: string;
    name: string;
    /** Null when only listing */
    path: string | null;
    status: "error" | "listed" | "unchanged" | "written";
    error: Failure | null;
  }[];
  schemaVersion: 1;
  adapter: string;
  version: string;
}

/** One thing in an `ExactCopy`. A byte of a name that is not UTF-8 is the code 0xDC00 plus that byte. */
export type CopiedEntry = {
  /** Relative to the source, and "" for the source itself. */
  path: string;
  mode: number;
  uid: number;
  gid: number;
  /** Seconds since 1970. */
  mtime: number;
} & (
  | {
      type: "folder";
    }
  /** Its bytes lie at `offset` in the copy's `file`. */
  | {
      type: "file";
      offset: number;
      size: number;
    }
  | {
      type: "link";
      linkTarget: string;
    }
  /** A further name of the earlier file at `original`. */
  | {
      type: "hard-link";
      original: string;
    }
);

/**
 * Plugins load at the first call, which rejects if one is broken or repeats a name. An unknown or ill-typed
 * option, here or of a call, is a usage error.
 */
export declare function createBenchgate(options?: BenchgateOptions): Benchgate;

/** Infers the type of `create`'s options from their schema. */
type Define<Made> = <Options = undefined>(definition: Definition<Made, Options>) => Definition<Made, Options>;

export declare const defineAdapter: Define<Adapter>;

export declare const defineAgent: Define<Agent>;

export declare const defineCheck: Define<Check>;

export declare function definePlugin(plugin: Plugin): Plugin;

export declare const defineSandbox: Define<SandboxProvider>;

export declare const defineStage: Define<Stage>;

export declare const defineVerifier: Define<Verifier>;

export interface Definition<Made, Options = unknown> {
  name: string;
  aliases?: readonly string[];
  description: string;
  /** For a stage: the rules of its findings that `rules` in `benchgate.yaml` may set, and that a task may waive. */
  rules?: readonly string[];
  /** Any Standard Schema, such as zod's. Without one, the definition takes no options. */
  options?: StandardSchemaV1<unknown, Options>;
  /** Called on first use, once for each set of options. Import heavy modules here. */
  create(services: Services, options: Options): Made | Promise<Made>;
}

export interface DoctorOptions extends CallOptions {
  /** Checks a server, as a non-interactive login sees it, in place of this machine. */
  ssh?: SshOptions | undefined;
  /** A clone or a URL to check, whose `benchgate.yaml` is then the one in its work tree. */
  repo?: string | undefined;
  sandbox?: string | undefined;
  /** An agent, as `name` or `name:model`, with which to make one real model call. It costs money. */
  call?: string | undefined;
  /** The image of that call's sandbox. */
  image?: string | undefined;
}

export interface DoctorOutput {
  schemaVersion: 1;
  /** False if any diagnosis is an error */
  ok: boolean;
  diagnoses: {
    subject: string;
    status: "error" | "ok" | "warning";
    message: string;
  }[];
}

export interface DownloadRequest {
  /** An absolute path in the sandbox: a file or a folder. */
  source: string;
  /** The host path that the source becomes. Its parents are made. */
  target: string;
  /** Paths relative to the source to leave out. A folder that is left out takes its content along. */
  skip?: ((path: string, isFolder: boolean) => boolean) | undefined;
  maxFileBytes: number;
  /** A larger file is left out, or keeps its start and its end around a line that says what was cut. */
  oversize: "skip" | "cut";
  /** Files past either total are left out. */
  maxTotalBytes: number;
  maxFiles: number;
  /** A path in an existing host folder, for the `file` of an exact copy that is to be made as well. */
  exactCopy?: string | undefined;
  signal?: AbortSignal | undefined;
}

export interface DownloadResult {
  found: "file" | "folder" | "other" | "nothing";
  files: number;
  /**
   * What did not arrive whole, relative to the source: the first 100, and the first of each reason. `total` is listed
   * once. With `exact`, it is what that lacks.
   */
  omitted: {
    path: string;
    reason: "not-regular" | "bad-name" | "too-large" | "cut" | "total";
  }[];
  /** If the request asked for it, something was found, and the provider can make one. */
  exact?: ExactCopy;
}

export interface EnvironmentSettings {
  buildTimeoutSec: number;
  dockerImage: string | null;
  workdir: string | null;
  skillsDir: string | null;
  limits: Limits;
  network: NetworkPolicy;
  env: Variables;
  healthcheck: Healthcheck | null;
  mcpServers: readonly McpServer[];
  compose?: ComposeFile;
}

/** One side's judgement of a submission: the tests that count, with a repeated name once for each time. */
export interface Evaluation {
  reward: number;
  /** The status of a test that passed is `passed`. */
  tests: readonly {
    name: string;
    status: string;
  }[];
}

/** A sandbox's file, folder or link as it was, whatever the host's file system can hold. */
export interface ExactCopy {
  /** The host file that holds all files' bytes. It need not exist if there are none. */
  file: string;
  /** A folder comes before its content. */
  entries: CopiedEntry[];
}

export interface ExecRequest {
  /** A program and its arguments. No shell reads them. */
  command: readonly string[];
  cwd?: string | undefined;
  env?: Variables | undefined;
  /** A name, a UID, or either with `:group`. The default is the image's user. */
  user?: (string | null) | undefined;
  stdin?: (string | Uint8Array | Readable) | undefined;
  /**
   * When it passes, every process that the command started is dead before `exec` returns, daemons
   * included. All are stopped before any is killed, so that none acts on another's death. What earlier
   * commands left running lives on.
   */
  timeoutSec?: (number | null) | undefined;
  /** Kills the command as a time-out does, then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** A time-out or an abort then spares what the command has detached: new sessions, and orphans. */
  keepDetached?: boolean | undefined;
  /**
   * The program starts each command of its own in a new session, as agents' CLIs do. Those sessions do not
   * count as detached, but the ones that they start do.
   */
  opensSessions?: boolean | undefined;
  /** Receives all output as it comes. */
  onOutput?: ((chunk: Buffer, stream: "stdout" | "stderr") => void) | undefined;
  /** How much of the end of each stream the result keeps. The default is 1 MiB. */
  maxOutputBytes?: number | undefined;
}

export interface ExecResult {
  /** Null only after a time-out. 128 plus the number after a signal; 126 or 127 if it cannot start. */
  exitCode: number | null;
  stdout: string;
  stderr: string;
  truncated: boolean;
  timedOut: boolean;
  /** The kernel killed a process for passing the sandbox's memory limit while this command ran. */
  outOfMemory: boolean;
}

/** The marks for an agent whose `program` ended like this. None if it ended well. */
export declare function exitMarks(program: string, { exitCode, outOfMemory }: ExecResult, task: Task): Note[];

export interface Failure {
  /** A stable name for the cause, such as reward-missing or engine-unreachable */
  kind: string;
  /** Who has to act */
  owner: "infrastructure" | "task" | "usage";
  message: string;
}

export interface Finding {
  rule: string;
  severity: "error" | "warning";
  /** The cause and the fix */
  message: string;
  /** Relative to the task's folder */
  file?: string;
  line?: number;
}

/** What the calls that can use a fleet take. */
interface FleetCallOptions {
  /** Runs the trials on workers, through the Temporal server at this `HOST:PORT`. */
  temporal?: string | undefined;
  /** With `temporal`: the folder, or `s3://BUCKET/PREFIX`, that the workers share. */
  store?: string | undefined;
  fleet?: FleetOptions | undefined;
}

export interface FleetOptions {
  /** The default is `TEMPORAL_NAMESPACE`, else that of Temporal's profile, else `default`. */
  namespace?: string | undefined;
  /** Tells apart fleets that share a namespace. The default is `benchgate`. */
  taskQueue?: string | undefined;
  /** How long a job waits for a first worker, and how long a worker may be silent. The default is 60. */
  timeoutSec?: number | undefined;
  /** Leaves a job to the workers. The call rejects with `detached`, and `resume` attaches again. */
  leave?: AbortSignal | undefined;
}

export interface GatedTask {
  name: string;
  path: string;
  change: "added" | "modified" | "removed";
  /** The task's path on the base branch, if it moved */
  renamedFrom: string | null;
  /** Base images of this task that the pull request changes */
  changedBaseImages: string[];
  verdict: "error" | "fail" | "pass" | "skipped";
  /** Why the verdict is error, if it is */
  error: Failure | null;
  /** From lint, and from the gate's rules on the trials */
  findings: Finding[];
  waived: Waived[];
  /** Null if the task did not reach that stage */
  audit: Audit | null;
  trials: Trial[];
}

export interface GateOptions extends CallOptions, FleetCallOptions, PaidRequest {
  /** A path or a URL. The default is the current folder. */
  repo?: string | undefined;
  /** Give this or `head`. */
  pr?: number | undefined;
  head?: string | undefined;
  /** With `pr`: gates this commit of the pull request, whatever its head is by now. */
  sha?: string | undefined;
  /**
   * The repository that the pull request targets, in place of any remote of `repo`, which may then be left out.
   * The token reads a private one.
   */
  upstream?:
    | {
        url: string;
        token?: string;
      }
    | undefined;
  /** Runs the gate on a server. `repo` is then the clone there. A newer gate ends it with the error `replaced`. */
  ssh?: SshOptions | undefined;
  base?: string | undefined;
  remote?: string | undefined;
  sandbox?: string | undefined;
  /**
   * Whether `auto` may choose `local` for your own commits when no engine answers. The default is true.
   * For other people's commits it never does.
   */
  fallBackToLocal?: boolean | undefined;
  concurrency?: number | undefined;
  /** Only lists the changed tasks. */
  dryRun?: boolean | undefined;
  /** Runs every trial, even if an earlier gate has its result. */
  fresh?: boolean | undefined;
  /** How long to wait for another gate's fetch from the same repository, or in a server's queue. */
  lockTimeoutSec?: number | undefined;
}

export interface GateOutput {
  schemaVersion: 1;
  runId: string;
  /** The folder that holds this result and the trials' logs */
  runDir: string | null;
  pr: number | null;
  headSha: string | null;
  baseSha: string | null;
  dryRun: boolean;
  verdict: "error" | "fail" | "pass";
  error: Failure | null;
  /** Remarks on the run as a whole */
  notices: string[];
  /** What is no one task's. An error fails the gate, and a file is relative to the repository */
  findings: Finding[];
  tasks: GatedTask[];
  /** Whether, on every task that reached them, every paid agent was scored and the baseline answered */
  difficultyMeasured: boolean;
  summaries: Summary[];
  /** Null if a model's price is unknown */
  costUsd: number | null;
  startedAt: string;
  /** Null while the gate runs, and if it was killed */
  finishedAt: string | null;
  /** Absent if the gate ended before it had one */
  configuration?: Configuration;
}

export declare function gateToMarkdown(output: GateOutput, options?: MarkdownOptions): string;

export interface GroupMember {
  name: string;
  /** Each with the names by which its other members reach this one. With none, it has only its loopback. */
  networks: readonly {
    network: string;
    names: readonly string[];
  }[];
  /** A member that starts earlier, whose network it uses in place of its own. */
  sharesNetworkOf: string | null;
}

export interface GroupSpec {
  runId: string;
  /** One that is not `online` leads to its members, and neither to the host nor beyond. */
  networks: readonly {
    name: string;
    online: boolean;
  }[];
  /** Holds for what members reach beyond each other. Given only to a provider that declares `guardsNetwork`. */
  guard?: NetworkGuard;
  /** With a `source`, it starts as a copy of that host folder. With neither that nor a `mode`, it takes what an image has at its target. */
  volumes: readonly {
    name: string;
    source?: string;
    mode?: number;
  }[];
  members: readonly GroupMember[];
  /** Any image that a sandbox can start from, for the provider's own needs. */
  image: Image;
  signal: AbortSignal;
}

export interface Headline {
  verifier: string;
  agent: string;
  model: string | null;
  figures: Record<string, number>;
  variant?: string;
}

export interface Healthcheck {
  command: string;
  intervalSec: number;
  timeoutSec: number;
  startPeriodSec: number;
  startIntervalSec: number;
  retries: number;
}

/** Files to start sandboxes from. Plain data that only the provider that made it can read. */
export interface Image {
  /** Changes whenever the content does. */
  id: string;
  /** What a trial on this image should warn of, such as that the host's folders stand in for it. */
  warnings: readonly Note[];
  /** Its `ENTRYPOINT`, which a trial runs as a command. Without this, that of the task's Dockerfile holds. */
  entrypoint?: readonly string[];
  /** Its `HEALTHCHECK`, which a trial runs for the services of a Compose file. */
  healthcheck?: ServiceHealthcheck;
}

export interface ImageRequest {
  source: ImageSource;
  /** Labels whatever is temporary, so that `removeRun` finds it. Finished images outlive the run. */
  runId: string;
  /** Whether `RUN` steps reach the network. */
  network: boolean;
  /** Holds for all that the build fetches. Given only to a provider that declares `guardsNetwork`. */
  guard?: NetworkGuard | undefined;
  /** Aborted on a time-out too. The provider stops the build and rejects with the signal's reason. */
  signal: AbortSignal;
  onLog?: ((text: string) => void) | undefined;
}

export type ImageSource =
  /** An image by name, used as it is, and pulled only if the provider lacks it. */
  | {
      kind: "named";
      name: string;
    }
  /** A host folder that holds a whole file system. Only for providers that declare `rootFolders`. */
  | {
      kind: "root";
      path: string;
    }
  | {
      kind: "dockerfile";
      /** Absolute paths on the host. The Dockerfile may lie outside the context. */
      context: string;
      dockerfile: string;
      /** What to use for names in `FROM` and `COPY --from`, spelled as `parents` of `parseDockerfile`. */
      parents: Readonly<Record<string, Image>>;
    };

/** Our side failed: the engine, the network, the disk, a lock. */
export declare function infrastructureError(kind: string, message: string, cause?: unknown): BenchgateError;

/**
 * A definition's `create`, from a class with tsyringe's decorators. It and the classes that it injects can ask
 * for `tokens.services` and `tokens.options`. Each instance comes from a child container of its own.
 */
export declare function injected<Made>(
  Class: new (...parts: never[]) => Made,
): (services: Services, options: unknown) => Promise<Made>;

/** Unlike `instanceof`, this holds for an error from a plugin that has its own copy of benchgate. */
export declare function isBenchgateError(error: unknown): error is BenchgateError;

/** The options of `run` that say what the job is. */
interface JobOptions {
  /** A task, or a folder of tasks. */
  path?: string | undefined;
  /** A job file. */
  job?: string | undefined;
  /** `KEY=VALUE` changes to the job file, made after `path`, `agent` and `models`. They need no file. */
  overrides?: readonly string[] | undefined;
  /** In place of the job file's agents. The default is `oracle`. */
  agent?: string | undefined;
  /** The agent runs once with each. */
  models?: readonly string[] | undefined;
  attempts?: number | undefined;
  concurrency?: number | undefined;
  retries?: number | undefined;
  sandbox?: string | undefined;
  /** The default is `jobs`. */
  jobsDir?: string | undefined;
  /** The default is the time of the start. */
  jobName?: string | undefined;
}

export type Kind = keyof Kinds;

/** What a plugin can add, by the key under which it lists them. */
export interface Kinds {
  agents: Agent;
  adapters: Adapter;
  sandboxes: SandboxProvider;
  verifiers: Verifier;
  checks: Check;
  stages: Stage;
}

export interface Limits {
  cpus: number | null;
  memoryMb: number | null;
  storageMb: number | null;
}

/** The paths of a task's regular files, for checks. Links are not followed. */
export declare function listTaskFiles(dir: string): Promise<string[]>;

export interface Lock {
  release(): Promise<void>;
}

export interface LockRequest {
  /** The lock's file. Its folder is made. */
  path: string;
  /** What the holder is doing, for those who wait: "gate of pull request 7". */
  purpose: string;
  timeoutSec: number;
  signal?: AbortSignal | undefined;
  /** Called once if the lock is taken, with a description of its holder. */
  onWait?: ((holder: string) => void) | undefined;
}

/** Locks across processes, and within one. A lock is free as soon as its holder dies. */
export interface Locks {
  /** Rejects with `lock-timeout`, naming the holder. */
  acquire(request: LockRequest): Promise<Lock>;
  /** Null if it is held. The holder may delete the lock's file before releasing it. */
  tryAcquire(path: string, purpose: string): Promise<Lock | null>;
}

/** What a provider's sandboxes share. */
export interface Machine {
  cpus: number;
  memoryMb: number;
  /** The host's folders that they write to. */
  folders: readonly string[];
}

export interface MarkdownOptions {
  /** The most bytes of UTF-8, from 60,000 up. The verdict and the totals are kept, then the failures. */
  maxBytes?: number | undefined;
  /** For a gate that has not ended: Markdown that says how far it is, shown in place of the verdict. */
  progress?: string | undefined;
}

export interface McpServer {
  name: string;
  transport: "sse" | "streamable-http" | "stdio";
  url: string | null;
  command: string | null;
  args: readonly string[];
  headers: Variables;
}

export interface MemberSpec extends Omit<SandboxSpec, "runId" | "network"> {
  name: string;
  volumes: readonly {
    name: string;
    target: string;
    readOnly: boolean;
  }[];
  settings: ContainerSettings;
}

/** How an agent reaches its model. URLs are the API's root, with no `/v1`. */
export interface ModelAccess extends ModelNeeds {
  /** Goes where the API takes its key. It is the trial's own token, unless `passCredentials` is set. */
  key: string;
  /** Which of `credentials` the key stands for. */
  credential: string;
  /** For an agent that calls the model from the host. */
  hostUrl(): Promise<string>;
  /** For one that calls it from the sandbox. Null unless the agent declares `callsFromSandbox`. */
  sandboxUrl: string | null;
  /**
   * Whether a model has answered yet. Only with the gateway, which then also tells the provider's failures from
   * the agent's, so that the agent need not.
   */
  answered?: () => boolean;
}

export type ModelApi = "anthropic" | "gemini" | "openai";

/** What an agent needs of the gateway. */
export interface ModelNeeds {
  api: ModelApi;
  /** As the API knows it, without Harbor's `provider/` prefix. */
  model: string;
  /** Further models that the agent calls on its own, such as for titles or summaries. */
  backgroundModels: readonly string[];
  /** The host's variables that may hold the credential. The first that is set wins. */
  credentials: readonly string[];
}

/** A host folder that a sandbox sees. Unix sockets in it can be connected to. */
export interface Mount {
  source: string;
  target: string;
  readOnly: boolean;
}

/** Limits an open network to the public internet: no host, private network or link-local address is reached. */
export interface NetworkGuard {
  /** Names, addresses and CIDR ranges that may be reached although they are private. */
  privateHosts: readonly string[];
}

export type NetworkPolicy =
  | {
      mode: "public";
    }
  | {
      mode: "no-network";
    }
  | {
      mode: "allowlist";
      allowedHosts: readonly string[];
    };

/** Something worth knowing about a trial that does not change its status. */
export interface Note {
  kind: string;
  message: string;
}

export interface OtherTask {
  path: string;
  /** The text of its `instruction.md`. */
  instruction: string;
}

export type Owner = Failure["owner"];

/** What a flag or a comment says of the paid stages. */
interface PaidRequest {
  /** `name` or `name:model`, in place of the configuration's or the default ones. */
  agents?: readonly string[] | undefined;
  attempts?: number | undefined;
  /** Names or paths. Paid agents run on these alone. */
  tasks?: readonly string[] | undefined;
  /** Runs paid agents on all changed tasks, however many. */
  confirm?: boolean | undefined;
  /**
   * Runs no paid agent, and gives the verdict of the free stages alone, whatever `gate.tooEasy` requires.
   * It is for a check that no merge rests on.
   */
  freeStagesOnly?: boolean | undefined;
}

/** Give one of `submission`, `run`, `sweep` and `published`. */
export interface ParityOptions extends CallOptions, FleetCallOptions, BenchmarkOptions {
  /** One submission, for `instance`. */
  submission?: string | undefined;
  instance?: string | undefined;
  /** A run as upstream stores it. */
  run?: string | undefined;
  /** Every instance, with the adapter's fixed stub. */
  sweep?: boolean | undefined;
  /** A folder of upstream's result files, to score again with no sandbox. */
  published?: string | undefined;
  /** The folder for the record. Use it again to resume. The default is `parity/ADAPTER`. */
  output?: string | undefined;
  sandbox?: string | undefined;
  concurrency?: number | undefined;
}

export interface ParityOutput {
  /** The file that holds this document */
  record: string;
  /** True if something was compared, all of it agrees, and nothing is left to do */
  ok: boolean;
  /** The comparisons asked for. Fewer are listed after an interrupt */
  total: number;
  comparisons: Comparison[];
  schemaVersion: 1;
  adapter: string;
  version: string;
  configuration?: Configuration;
}

export type Phase = "agent" | "build" | "collect" | "setup" | "start" | "verify";

export type Plugin = {
  name: string;
  apiVersion: number;
  /** Gates reuse no result of another version. A file or a package needs none: its code is its version. */
  version?: string;
} & {
  [K in Kind]?: readonly Definition<Kinds[K]>[];
};

export declare const PLUGIN_API_VERSION = 1;

/** An inversify `ContainerModule` that binds `tokens.plugin`. What it binds can inject `tokens.services`. */
export interface PluginModule {
  readonly id: unknown;
  load(options: never): unknown;
}

/** A plugin, or a file or a package whose default export is one. */
export type PluginSource = Plugin | PluginModule | string;

export interface PluginsOutput {
  schemaVersion: 1;
  entries: {
    kind: string;
    name: string;
    aliases: readonly string[];
    description: string;
    plugin: string;
  }[];
}

/** A finding before it gets its check's name as the rule, and its severity. */
export type Problem = Omit<Finding, "rule" | "severity">;

/** With neither limit, what has not been used for 30 days goes. */
export interface PruneOptions extends Pick<CallOptions, "signal" | "onEvent"> {
  /** Removes what has not been used for this long: `12h`, `30d`, `2w`, or `0` for all. */
  olderThan?: string | undefined;
  /** Removes the least recently used until the rest fits: `500M`, `20G`. */
  maxSize?: string | undefined;
  /** Only lists what would go. */
  dryRun?: boolean | undefined;
}

export interface PruneOutput {
  schemaVersion: 1;
  dryRun: boolean;
  removed: {
    kind: string;
    name: string;
    bytes: number;
    usedAt: string;
  }[];
  freedBytes: number;
  keptBytes: number;
  /** What was left alone, and why */
  notices: string[];
}

/** Findings after the repository's `rules` and the task's waivers. */
export interface RatedFindings {
  findings: readonly Finding[];
  waived: readonly Waived[];
}

/** The start of a task's file, for checks. Null unless it is a readable, regular file inside the task. */
export declare function readTaskFile(dir: string, path: string, maxBytes?: number): Promise<Buffer | null>;

/** Of the configuration, only `budget`, `prices` and `capacity` are read again. The rest is the job's own. */
export interface ResumeOptions extends CallOptions, FleetCallOptions, VariableOptions {
  jobDir: string;
  concurrency?: number | undefined;
  /** Only the job's own provider. Naming `local` accepts it for other people's tasks. */
  sandbox?: string | undefined;
  /** Also runs the trials that ended in an error of the task's. */
  taskErrors?: boolean | undefined;
}

/** Give `path`, `job` or `overrides`. Every other option wins over the job file. */
export interface RunOptions extends JobOptions, CallOptions, FleetCallOptions, VariableOptions {}

export interface RunOutput {
  schemaVersion: 1;
  jobDir: string;
  trials: Trial[];
  summaries: Summary[];
  /** A benchmark's own figures, where its verifier has any */
  headlines: Headline[];
  configuration?: Configuration;
}

/** Runs one of a task's scripts by its path, so that its first line chooses the interpreter. */
export declare function runScript(sandbox: Sandbox, request: ScriptRequest): Promise<ScriptResult>;

/**
 * A command that fails is an ordinary result. Methods reject only when the sandbox cannot do what was
 * asked, with a `BenchgateError` whose owner says whose fault that is.
 */
export interface Sandbox {
  readonly id: string;
  /** The folder in which commands start. */
  readonly workdir: string;
  /** One `limit-not-enforced` note for each limit of the spec that this sandbox does not enforce. */
  readonly warnings: readonly Note[];
  /** Returns when the command ends, even if a process that it left still holds its output open. */
  exec(request: ExecRequest): Promise<ExecResult>;
  /** Streams the items in order, in one round trip. */
  upload(items: readonly Upload[], signal?: AbortSignal): Promise<void>;
  /** Only regular files and folders reach the target. It never follows a link at or under the source. */
  download(request: DownloadRequest): Promise<DownloadResult>;
  /** The files as they are now, without processes or mounts. It lasts until `removeSnapshot` or `removeRun`. */
  snapshot(): Promise<Image>;
  /** Ends every process and removes the sandbox. It may be called twice. */
  dispose(): Promise<void>;
}

export interface SandboxCapabilities {
  networkModes: readonly NetworkPolicy["mode"][];
  rootFolders: boolean;
  /** False if a named image cannot be had, and something else stands in for it. */
  namedImages: boolean;
  /** False if sandboxes with a `public` network share their ports. */
  ownPorts: boolean;
  /** True if it holds a request's `guard`, or rejects the request. Others are refused the tasks that need one. */
  guardsNetwork?: boolean;
}

/** Makes further sandboxes for one trial. Whatever it made is removed when the trial ends. */
export interface SandboxFactory {
  image(source: ImageSource): Promise<Image>;
  /** Starts a sandbox like the agent's, but for the given changes. */
  start(changes?: Partial<Omit<SandboxSpec, "runId" | "signal">>): Promise<Sandbox>;
  /** Snapshots any sandbox of this trial, and removes the snapshot when the trial ends. */
  snapshot(sandbox: Sandbox): Promise<Image>;
}

/** Containers that share networks and volumes, and nothing with any other group. */
export interface SandboxGroup {
  startSandbox(spec: MemberSpec): Promise<Sandbox>;
  startService(spec: ServiceSpec): Promise<SideService>;
  /** Ends every process of a member. */
  stop(name: string): Promise<void>;
  /** Removes its members, networks and volumes. It may be called twice. */
  dispose(): Promise<void>;
}

/** Where things lie in every sandbox. Tasks' scripts rely on these paths, which are Harbor's. */
export declare const sandboxPaths: {
  readonly logs: "/logs";
  readonly agentLogs: "/logs/agent";
  readonly verifierLogs: "/logs/verifier";
  readonly artifacts: "/logs/artifacts";
  readonly solution: "/solution";
  readonly tests: "/tests";
};

export interface SandboxProvider {
  readonly capabilities: SandboxCapabilities;
  /** Resolves if the provider works on this machine. Otherwise the error says what was tried. */
  probe(): Promise<void>;
  /** Finds or builds an image. A build is cached by the digest of its content and its parents. */
  image(request: ImageRequest): Promise<Image>;
  /** The image's `ENTRYPOINT` and `CMD` do not run. */
  start(spec: SandboxSpec): Promise<Sandbox>;
  /** For Compose files. A provider without it is refused the tasks that need it. */
  openGroup?(spec: GroupSpec): Promise<SandboxGroup>;
  removeSnapshot(snapshot: Image): Promise<void>;
  /** Removes every sandbox, group and snapshot of that run, also one of a dead process, and nothing else. */
  removeRun(runId: string): Promise<void>;
  /** Without it, as for a hosted service, what tasks declare does not limit how many run at a time. */
  machine?(): Promise<Machine>;
  /** What `doctor` says of the network that its sandboxes get on this machine. `limited` makes that a warning. */
  describeNetwork?(): Promise<{
    message: string;
    limited: boolean;
  }>;
  /** The images that it keeps between runs, for `prune`. */
  stored?(): Promise<Stored[]>;
}

export interface SandboxSpec {
  runId: string;
  image: Image;
  network: NetworkPolicy;
  /** Holds for a `public` network. Given only to a provider that declares `guardsNetwork`. */
  guard?: NetworkGuard;
  /** With `no-network`: leads outside TCP and DNS to the forwarder, as `INTERCEPTION` says. A provider may ignore it. */
  intercept?: boolean;
  limits: Limits;
  /** Set for every command, over the image's own. */
  env: Variables;
  /** Replaces the image's working folder, and is made if it is missing. */
  workdir: string | null;
  /** Folders that exist by the first command, and that every user may write to. */
  folders: readonly string[];
  mounts: readonly Mount[];
  signal: AbortSignal;
}

export interface Score {
  /** A finite number, and one of `rewards`. */
  reward: number;
  rewards: Record<string, number>;
  tests: TestCounts | null;
  failedTests: string[];
  logTail: string;
  warnings: Note[];
  /** What the work did to the tests. With `grader-crashed`, a control decides whether the score stands. */
  marks?: Note[];
  /** What the score depends on besides the task, such as a counting rule. It is stored with the result. */
  details?: Trial["details"];
}

export interface ScoreOptions extends CallOptions, VariableOptions {
  task: string;
  /** A folder, or a tar, tar.gz or zip archive. It stands for what an agent leaves in the working folder. */
  submission: string;
  sandbox?: string | undefined;
  /** The default is `jobs`. */
  jobsDir?: string | undefined;
  jobName?: string | undefined;
}

export interface ScriptRequest extends Pick<ExecRequest, "user" | "env" | "timeoutSec" | "signal"> {
  /** The script in the sandbox, with its run bit set. */
  path: string;
  /** The same script on the host. Null if only the image has it. */
  hostPath: string | null;
  /** The file in the sandbox that receives its output. */
  log: string;
}

export interface ScriptResult extends ExecResult {
  /** The working folder had been removed, so the script ran in a new, empty one. */
  remadeWorkdir?: boolean;
}

interface Selection {
  /** Globs. An item is taken if any of its names matches one. */
  include?: readonly string[] | undefined;
  exclude?: readonly string[] | undefined;
  /** Applies last. */
  limit?: number | undefined;
}

/** The tests' own sandbox. */
export interface SeparateVerifier {
  environment: EnvironmentSettings;
  /** True if its image holds the tests: it is `docker_image`, or else made from `tests/Dockerfile` or its Compose file. */
  bundlesTests: boolean;
  /** The step whose own `tests/` stands for the task's in that. */
  ofStep?: string;
}

export interface ServiceHealthcheck {
  /** A program and its arguments. Empty if there is no check. */
  command: readonly string[];
  intervalSec?: number;
  timeoutSec?: number;
  startPeriodSec?: number;
  startIntervalSec?: number;
  retries?: number;
}

/** What benchgate hands to everything that a plugin creates. */
export interface Services {
  /** `BENCHGATE_HOME`. Keep caches in a folder of your own under it. */
  home: string;
  /** The host's variables. Read these, not `process.env`. */
  env: Readonly<Record<string, string | undefined>>;
  locks: Locks;
}

export interface ServiceSpec extends Omit<MemberSpec, "folders"> {
  /** Null leaves the image's. An entrypoint also drops the image's command. */
  entrypoint: readonly string[] | null;
  command: readonly string[] | null;
}

export type Severity = "error" | "warning";

/** A command that runs a line of a task under `bash -c`, as Harbor does, or under `sh` if there is no bash. */
export declare function shellCommand(line: string): string[];

/** A container that runs its image's own program. It needs no shell. */
export interface SideService extends Pick<Sandbox, "warnings" | "download"> {
  /** Null while it runs, or is being restarted. */
  exitCode(): Promise<number | null>;
  /** A command that runs over its time is left running. In a service that has ended, any command fails. */
  exec(
    request: Pick<ExecRequest, "command" | "env" | "user" | "timeoutSec" | "signal">,
  ): ReturnType<Sandbox["exec"]>;
  /** The end of what it has printed. */
  output(): Promise<{
    text: string;
    truncated: boolean;
  }>;
}

export interface SshOptions {
  host: string;
  user: string;
  port?: number | undefined;
  /** The private key's text. Without it, ssh uses the user's own keys and agent. */
  key?: string | undefined;
  /** Lines of a `known_hosts` file. Without them, a new host's key is accepted and a changed one refused. */
  knownHosts?: string | undefined;
  /** How long the server may be silent. The default is 30. A lost connection is tried for ten times as long. */
  timeoutSec?: number | undefined;
}

/** One step of a gate. Free stages run before paid ones, and otherwise in the order in which their plugins load. */
export interface Stage {
  /** Whether it costs money. A paid stage runs only on the tasks that the gate may spend on. */
  readonly paid: boolean;
  /** False leaves the stage out of this gate. */
  appliesTo?(gate: StageContext): boolean;
  /** Gives exactly one result for each task. Anything else, or a rejection, ends the gate with the verdict `error`. */
  run(tasks: readonly StageTask[], gate: StageContext): Promise<StageResult[]>;
  /**
   * For a paid stage: judges the tasks that the gate may not spend on, whose trials are all skipped.
   * Without it they go on, with a notice.
   */
  runUnpaid?(tasks: readonly StageTask[], gate: StageContext): Promise<StageResult[]>;
}

/** What a stage may ask of its gate. */
export interface StageContext {
  /** Aborted when the gate is interrupted. */
  signal: AbortSignal;
  /** A remark on the gate as a whole, for the terminal, the comment and the result. */
  notice(message: string): void;
  /**
   * Runs trials within the gate's budget, and adds them to their tasks. Calls take turns, so give all tasks at once.
   * A trial that this gate has run already is not run again. One that fails on our side makes its task's verdict `error`.
   */
  runTrials(tasks: readonly Pick<StageTask, "path">[], request: TrialRequest): Promise<Trial[]>;
}

/** What a stage says of one task. */
export interface StageResult {
  /** The task's `path`. */
  path: string;
  /** An error fails the task. The gate rates those whose rule the stage's definition lists, and the rest stand as given. */
  findings: readonly Finding[];
  /** What came from `task.rate`. The gate does not rate it again. */
  rated?: RatedFindings;
  /** Why the stage cannot judge this task. The task's verdict is then `error`, and the other tasks go on. */
  error?: Failure;
}

/** A task that the pull request adds or modifies, and that has passed every earlier stage. */
export interface StageTask extends Pick<GatedTask, "name" | "path" | "change" | "renamedFrom"> {
  /** The head's version, in a folder that goes when the gate ends. After `lint`, its `task` is never null. */
  reading: TaskReading;
  /** Those of the earlier stages, as are `trials` and `audit`. */
  findings: readonly Finding[];
  trials: readonly Trial[];
  audit: Audit | null;
  /** The base branch's version, or null if it has none. It rejects if that version cannot be written out. */
  base(): Promise<TaskReading | null>;
  /** Applies the repository's `rules` and the task's waivers, for a stage that needs to know the final severities. */
  rate(findings: readonly Finding[]): RatedFindings;
}

/** One of `[[steps]]`, with what it inherits filled in. Its files are under `steps/<name>`. */
export interface Step extends Pick<
  Task,
  "instruction" | "hasSolution" | "artifacts" | "agent" | "verifier" | "folders"
> {
  name: string;
  /** By key of the rewards. Below any of these, no later step runs. */
  minReward: Readonly<Record<string, number>>;
  healthcheck: Healthcheck | null;
}

/** One step of a trial. It has either a reward or an error. */
export interface StepResult {
  error: Failure | null;
  /** Null if no model was metered */
  usage: Usage | null;
  /** Null unless scored */
  reward: number | null;
  rewards: Record<string, number> | null;
  tests: TestCounts | null;
  /** How the agent ended, if not well; or why the trial was skipped */
  marks: Note[];
  /** Null then too, and for a local model with no price */
  costUsd: number | null;
  phases: {
    startedAt: string;
    finishedAt: string;
    phase: "agent" | "build" | "collect" | "setup" | "start" | "verify";
  }[];
  /** Its logs are under steps/NAME in the trial's folder */
  name: string;
}

/** Something that is kept between runs, and that `prune` may remove. */
export interface Stored {
  name: string;
  bytes: number;
  /** In milliseconds since 1970. The oldest go first, so what others stand on has to be newer than they are. */
  usedAt: number;
  remove(): Promise<void>;
}

export interface Submission {
  instance: string;
  /** A folder or an archive, as `score` takes it. */
  path: string;
}

/** How one agent, model and variant did. Errors of ours count in no figure of merit. */
export interface Summary {
  agent: string;
  model: string | null;
  total: number;
  scored: number;
  /** The mean of those tasks' means, each over its scored trials */
  mean: number | null;
  /** With the task's errors as 0. Null if there are none */
  meanWithTaskErrors: number | null;
  interval: [number, number] | null;
  /** By k: the chance that one of k attempts scores 1 */
  passAtK: Record<string, number>;
  usage: Usage | null;
  /** Null if no model was called, or a price is unknown */
  costUsd: number | null;
  /** The trials' times, added up */
  seconds: number;
  /** Tells apart a job's entries of one agent and model */
  variant?: string;
  /** How many tasks have a scored trial */
  tasks?: number;
  /** The same over the tasks that every agent scored. Compare agents by this. Absent with no score */
  common?: {
    tasks: number;
    mean: number | null;
    interval: [number, number] | null;
  };
}

/** A task folder, read: old spellings are translated and defaults filled in. Plain data. */
export interface Task {
  /** Absolute. */
  dir: string;
  /** The folder's name. */
  name: string;
  /** `[task].name`, as in `org/name`. */
  packageName: string | null;
  /** Without its leading canary comments. With steps, all of theirs, one after another. */
  instruction: string;
  metadata: Readonly<Record<string, unknown>>;
  hasDockerfile: boolean;
  /** With steps, whether each has one. */
  hasSolution: boolean;
  /** From `no_oracle = true` under `[metadata.benchgate]`. */
  declaresNoOracle: boolean;
  /** Reasons by rule, from `[metadata.benchgate.waive]`. */
  waivers: Readonly<Record<string, string>>;
  artifacts: readonly Artifact[];
  environment: EnvironmentSettings;
  /** Here and under `verifier`, `network` is the environment's unless the phase overrides it. */
  agent: {
    timeoutSec: number | null;
    user: string | null;
    network: NetworkPolicy;
  };
  solution: {
    env: Variables;
  };
  verifier: {
    /** From `verifier` under `[metadata.benchgate]`. Null means the configuration's. */
    name: string | null;
    /** Null if the tests share the agent's sandbox. */
    separate: SeparateVerifier | null;
    timeoutSec: number;
    user: string | null;
    network: NetworkPolicy;
    env: Variables;
    collect: readonly CollectHook[];
  };
  /** Empty unless the task has `[[steps]]`. */
  steps: readonly Step[];
  /** How the steps' rewards make the trial's. */
  rewardStrategy: "mean" | "final";
  /** Relative to `dir`. Each of `tests` is uploaded over the one before it. */
  folders: {
    tests: readonly string[];
    solution: string;
  };
}

/** Something that the task's author has to mend. */
export declare function taskError(kind: string, message: string, cause?: unknown): BenchgateError;

/** By path in the task's folder: the content, or a host file to copy. Text that starts with `#!` gets the run bit. */
export type TaskFiles = Readonly<
  Record<
    string,
    | string
    | Uint8Array
    | {
        copy: string;
      }
  >
>;

/** What reading a task folder gave. `task` is null exactly when a finding is an error. */
export interface TaskReading {
  dir: string;
  task: Task | null;
  findings: Finding[];
}

export interface TestCounts {
  passed: number;
  total: number;
}

/** What a plugin injects and binds, with inversify or tsyringe. */
export declare const tokens: {
  /** The `Services`. */
  readonly services: symbol;
  /** For a class under `injected`: its definition's options, parsed. */
  readonly options: symbol;
  /** What an inversify module binds its `Plugin` to. */
  readonly plugin: symbol;
};

/** A step of a trajectory in the Agent Trajectory Interchange Format, less its number. The names are ATIF's. */
export interface TrajectoryStep {
  source: "system" | "user" | "agent";
  message: string;
  timestamp?: string;
  /** From here to `metrics`: only for the source `agent`. */
  model_name?: string;
  reasoning_content?: string;
  tool_calls?: {
    tool_call_id: string;
    function_name: string;
    arguments: Record<string, unknown>;
  }[];
  llm_call_count?: number;
  metrics?: {
    prompt_tokens?: number;
    cached_tokens?: number;
    completion_tokens?: number;
  };
  /** A result's `source_call_id` names a tool call of this same step. */
  observation?: {
    results: {
      source_call_id?: string;
      content: string;
    }[];
  };
  extra?: Record<string, unknown>;
}

export interface Trial {
  phases: {
    startedAt: string;
    finishedAt: string;
    phase: "agent" | "build" | "collect" | "setup" | "start" | "verify";
  }[];
  startedAt: string;
  finishedAt: string;
  id: string;
  /** The trial's folder in the job folder */
  name: string;
  /** The name of the task's folder. Names can repeat, so taskPath is the key */
  task: string;
  taskPath: string;
  agent: string;
  agentVersion: string | null;
  model: string | null;
  attempt: number;
  sandbox: string;
  status: "error" | "scored" | "skipped";
  /** Null unless scored */
  reward: number | null;
  rewards: Record<string, number> | null;
  tests: TestCounts | null;
  /** What else the verifier says that the score depends on */
  details: Record<string, boolean | number | string>;
  failedTests: string[];
  error: Failure | null;
  /** How the agent ended, if not well; or why the trial was skipped */
  marks: Note[];
  /** What the harness could not do, such as enforce a limit */
  warnings: Note[];
  /** The end of the verifier's output, unless the reward is 1 */
  logTail: string | null;
  /** Null if no model was metered */
  usage: Usage | null;
  /** Null then too, and for a local model with no price */
  costUsd: number | null;
  cached: boolean;
  /** Tells apart a job's entries of one agent and model */
  variant?: string;
  /** The data set that the job took the task from */
  dataset?: string;
  /** How long the model's provider or the run's budget kept the agent waiting, off its clock */
  waitedSec?: number;
  /** Of a multi-step task: the steps that began, in order */
  steps?: StepResult[];
}

/** What names a trial before it has a result. */
export type TrialIdentity = Pick<
  Trial,
  "id" | "name" | "task" | "taskPath" | "agent" | "model" | "variant" | "dataset" | "attempt" | "sandbox"
>;

export interface TrialRequest {
  /** `name` or `name:model`. A stage that is not `paid` may name only agents that are `free`. */
  agents: readonly string[];
  /** Of each agent at each task. The default is 1. */
  attempts?: number | undefined;
  /** Names of agents that are skipped, with a notice, if their key is not set. For any other that is an error. */
  skipWithoutKey?: readonly string[] | undefined;
}

export interface TrustOptions extends Pick<CallOptions, "signal" | "onEvent"> {
  /** A configuration, a job file, or a folder, which stands for its `benchgate.yaml`. The default is the current folder. */
  path?: string | undefined;
}

export interface TrustOutput {
  schemaVersion: 1;
  /** Null if the folder has no configuration */
  file: string | null;
  /** The plugins and settings that were accepted. Empty if nothing needs trust */
  trusted: {
    name: string;
    /** From the repository's root */
    files: string[];
  }[];
}

/** One thing to put in a sandbox. Missing parents are made. It belongs to root, and every user can read it. */
export type Upload = {
  /** Absolute. */
  target: string;
  /** The target's own permission bits. The default is the source's, or 644 for content and 755 for a folder. */
  mode?: number;
} & (
  | {
      kind: "file";
      source: string;
    }
  | {
      kind: "content";
      content: string | Uint8Array;
    }
  | {
      kind: "folder";
      /** A host folder to copy. Links in it are copied as links. Without it, the folder is only made. */
      source?: string;
      /** Relative paths to leave out. A folder that is left out takes its content along. */
      skip?: (path: string, isFolder: boolean) => boolean;
      /** Relative paths that get the run bit. */
      executable?: readonly string[];
      /** First removes whatever is at the target, link or not, without running any program of the sandbox. */
      replace?: boolean;
      /**
       * In place of `source` and `mode`: the target becomes what was copied, even if that is no folder, with its
       * owners, modes and times. Given only to a provider that made it.
       */
      exact?: ExactCopy;
    }
);

/** The benchmark's own evaluator, run for real. */
export interface Upstream {
  /** The submissions in a run as upstream stores it. Files that it has to make go in `scratchDir`. */
  submissionsIn(run: string, scratchDir: string): Promise<Submission[]>;
  /** Writes, into an empty folder, the fixed submission that a sweep gives every instance. */
  writeStub(dir: string): Promise<void>;
  /** Gets what both sides need for an instance, such as its image. The result removes what this added. */
  prepare?(instance: string, signal: AbortSignal): Promise<() => Promise<void>>;
  /** `aborted` says why upstream itself gave no result. A rejection means that we could not run it. */
  evaluate(
    submission: Submission,
    scratchDir: string,
    signal: AbortSignal,
  ): Promise<
    | Evaluation
    | {
        aborted: string;
      }
  >;
  /** Our side, from a scored trial and its `verifier/` folder. */
  ours(instance: string, trial: Trial, verifierDir: string): Promise<Evaluation>;
  /** Scores the result files under a folder again, by our rules and by upstream's code, with no sandbox. */
  rescore?(
    folder: string,
    signal: AbortSignal,
  ): Promise<
    {
      instance: string;
      ours: Evaluation;
      upstream: Evaluation;
    }[]
  >;
}

export interface Usage {
  requests: number;
  /** All of the input, cache reads and writes included */
  inputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  /** Thinking included */
  outputTokens: number;
  /** Requests to a hosted model with no known price. The cost has them at its provider's flagship rate */
  estimatedRequests?: number;
}

/** Bad arguments, configuration or input path. */
export declare function usageError(kind: string, message: string, cause?: unknown): BenchgateError;

/** How the user lets other people's tasks read variables of the host. */
export interface VariableOptions {
  /** Those that they may read, beside the configuration's `allowVariables`. */
  allowVariables?: readonly string[] | undefined;
  /** Confirms all others that they ask for, but never a model's key. */
  yes?: boolean | undefined;
  /** Asks the user whether they may read these. Models' keys may be among them. */
  confirmVariables?: ((names: string[]) => boolean | Promise<boolean>) | undefined;
}

/** Variables as written: a value may still be a `${VAR}` template. */
export type Variables = Readonly<Record<string, string>>;

export interface Verifier {
  /** True if it reads `submission` itself, so that `score` need not put that in the agent's sandbox. */
  readonly readsSubmission?: boolean;
  /** A benchmark's own headline figures, by name, over one agent's trials that this verifier judges. */
  headline?(trials: readonly Trial[]): Record<string, number>;
  /** Rejects where there is no valid score. It never makes up a 0. After a failure of ours it may be called again. */
  verify(context: VerifierContext): Promise<Pick<Score, "reward"> & Partial<Score>>;
}

export interface VerifierContext {
  /** Of a multi-step task, the present step. */
  task: Task;
  /** As the agent left it. The agent's logs are fetched from it afterwards, so do not dispose of it. */
  sandbox: Sandbox;
  /** With `score`: the folder, or tar archive, on the host that stands for the agent's work. Otherwise null. */
  submission: string | null;
  /**
   * True in a control for another trial's broken tests. It has to reach every step that a real answer would, so a
   * verifier that stops early on empty work should put a stand-in in its place.
   */
  isControl?: boolean;
  sandboxes: SandboxFactory;
  /** The task's `[verifier].env`, with its templates filled. */
  env: Variables;
  /** The task's limit for its tests. The verifier holds them to it, as by passing it to `exec`. */
  timeoutSec: number;
  /** The key of `reward.json` that is the reward, if the configuration names one. */
  rewardKey: string | null;
  /** Uploads that make `/tests` what it was before the agent, with the fixtures that the image put there. */
  resetTests?: readonly Upload[];
  /** The trial's `verifier/` folder on the host. */
  logsDir: string;
  /**
   * Copies the sandbox's `/logs/verifier` into the still empty `logsDir`, at no cost: the agent's logs have
   * to be fetched anyway. False if it did not arrive whole. Download what you need yourself then.
   */
  fetchLogs(): Promise<boolean>;
  signal: AbortSignal;
}

export interface ViewOptions extends Omit<CallOptions, "config" | "trust"> {
  /** A job folder, the folder of a gate or an audit, or a parity folder. */
  path: string;
  /** The HTML file. The default is `report.html` in `path`. */
  output?: string | undefined;
  /** An earlier job or gate, to compare with task by task. */
  compare?: string | undefined;
  /** Files to export to. */
  junit?: string | undefined;
  csv?: string | undefined;
}

export interface ViewOutput {
  schemaVersion: 1;
  /** What the folder holds */
  kind: "audit" | "gate" | "job" | "parity";
  trials: number;
  /** The HTML file */
  report: string;
  junit: string | null;
  csv: string | null;
  /** What the report lacks, such as the rest of an unfinished job */
  notices: string[];
}

/** A warning that the task waives under `[metadata.benchgate.waive]`. */
export interface Waived {
  rule: string;
  severity: "error" | "warning";
  /** The cause and the fix */
  message: string;
  reason: string;
  /** Relative to the task's folder */
  file?: string;
  line?: number;
}

export {};
