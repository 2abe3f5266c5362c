import type { Config } from "@benchgate/config";
import type { ModelNeeds } from "@benchgate/registry";
import type { Artifact, Limits, McpServer, Variables } from "@benchgate/task";
import type { TrialSpec, AgentSettings, RetryPolicy } from "@benchgate/trial";

/** All that makes a job. It is stored for `resume`, so it is plain data and holds no secret. */
export interface JobRequest {
  /** `dir` is absolute. `foreign` marks other people's tasks. */
  tasks: readonly { dir: string; dataset?: string; foreign?: boolean }[];
  /** The host's variables that the user has let foreign tasks read, at this or an earlier start. */
  allowedVariables?: readonly string[];
  /** A folder or a tar archive that stands for the agent's work. */
  submission?: string;
  /** Trials give their task's path relative to this folder. */
  cwd: string;
  agents: readonly AgentChoice[];
  attempts: number;
  adjustments?: Adjustments;
  /** The default follows `config.retries`. */
  retry?: RetryPolicy;
  jobsDir: string;
  jobName: string | undefined;
  config: Config;
  /** The file that `config` came from. `resume` reads its budget and capacity again. */
  configFile?: string;
  repositoryRoot: string;
}

export type Metric = "mean" | "sum" | "min" | "max";

/** What a job, or one of its agents' entries, changes in its tasks. Plain data, with no secret. */
export interface Adjustments {
  /** A time limit is the job's or else the task's, at most the maximum, and then multiplied. */
  agentTimeoutSec?: number;
  agentMaxSec?: number;
  agentMultiplier?: number;
  verifierTimeoutSec?: number;
  verifierMaxSec?: number;
  verifierMultiplier?: number;
  buildMultiplier?: number;
  /** Null lifts a limit. */
  limits?: Partial<Limits>;
  /** Builds a task's Dockerfile although it names an image. */
  forceBuild?: boolean;
  env?: Variables;
  verifierEnv?: Variables;
  environmentHosts?: readonly string[];
  agentHosts?: readonly string[];
  verifierHosts?: readonly string[];
  /** Each replaces the task's of its name. */
  mcpServers?: readonly McpServer[];
  artifacts?: readonly Artifact[];
  /** Paragraphs for the end of each instruction. */
  instructions?: readonly string[];
  /** For Harbor's `stats`. */
  metrics?: readonly Metric[];
  /** These adjustments in Harbor's keys, for its files. */
  record?: HarborKeys;
}

export interface HarborKeys {
  environment?: object;
  verifier?: object;
  extra_instructions?: readonly string[];
  [key: string]: unknown;
}

export interface AgentChoice {
  agent: string;
  model: string | null;
  /** Null for an agent that calls no model through the gateway. */
  needs: ModelNeeds | null;
  /** Tells it from a job's other entries of this agent and model. */
  variant?: string;
  settings?: AgentSettings;
  adjustments?: Adjustments;
}

/** A spec, with what its job and its agent's entry asked for, which Harbor's files record. */
export interface PlannedSpec extends TrialSpec {
  asked?: { job?: HarborKeys; agent?: HarborKeys };
}
