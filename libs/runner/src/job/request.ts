import type { Config } from "../config.js";
import type { Adjustments } from "./adjust.js";
import type { AgentChoice } from "./agents.js";
import type { RetryPolicy } from "./retry.js";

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
