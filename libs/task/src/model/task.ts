import type { Finding } from "../results/finding.js";

/** Variables as written: a value may still be a `${VAR}` template. */
export type Variables = Readonly<Record<string, string>>;

export type NetworkPolicy =
  { mode: "public" } | { mode: "no-network" } | { mode: "allowlist"; allowedHosts: readonly string[] };

export interface Healthcheck {
  command: string;
  intervalSec: number;
  timeoutSec: number;
  startPeriodSec: number;
  startIntervalSec: number;
  retries: number;
}

export interface McpServer {
  name: string;
  transport: "sse" | "streamable-http" | "stdio";
  url: string | null;
  command: string | null;
  args: readonly string[];
  headers: Variables;
}

export interface Artifact {
  source: string;
  destination: string | null;
  exclude: readonly string[];
  /** The side service that has it, unless `main` does. */
  service?: string;
}

export interface CollectHook {
  command: string;
  timeoutSec: number;
  user: string | null;
  /** The side service that it runs in, unless it runs in `main`. */
  service?: string;
}

export interface Limits {
  cpus: number | null;
  memoryMb: number | null;
  storageMb: number | null;
}

/** A variable of the host that a Compose file reads. */
export interface ComposeVariable {
  name: string;
  /** `required` as in `${NAME:?}`, `optional` if it has a default, and otherwise `wanted`. */
  need: "required" | "wanted" | "optional";
  file: string;
  line: number;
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

/** The tests' own sandbox. */
export interface SeparateVerifier {
  environment: EnvironmentSettings;
  /** True if its image holds the tests: it is `docker_image`, or else made from `tests/Dockerfile` or its Compose file. */
  bundlesTests: boolean;
  /** The step whose own `tests/` stands for the task's in that. */
  ofStep?: string;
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
  agent: { timeoutSec: number | null; user: string | null; network: NetworkPolicy };
  solution: { env: Variables };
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
  folders: { tests: readonly string[]; solution: string };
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

/** What reading a task folder gave. `task` is null exactly when a finding is an error. */
export interface TaskReading {
  dir: string;
  task: Task | null;
  findings: Finding[];
}
