import type { Config } from "@benchgate/config";
import type { Agent, Image } from "@benchgate/registry";
import type { EventListener, Note, TaskReading, Trial, TrialIdentity, Variables } from "@benchgate/task";

/** What all trials of one run share. */
export interface RunSettings {
  runId: string;
  config: Config;
  /** The folder that base images are built from. */
  repositoryRoot: string;
  /** A folder that is removed with the run. */
  scratchDir: string;
  /** The file that holds the run's spending. */
  ledger: string;
  /** The host's variables that templates may read. */
  variables: "all" | readonly string[];
  /** The tasks are other people's: a pull request's, or from git. A job has separate settings for such tasks. */
  foreign?: boolean;
  /** Gates keep their scores, and `reuse` takes an earlier gate's in place of running the trial. */
  cache?: "reuse" | "refresh";
}

/** What a job file sets for one of its agents. */
export interface AgentSettings {
  /** In place of the configuration's options for that agent. */
  options?: Readonly<Record<string, unknown>>;
  /** For the agent's commands. A value may be a `${VAR}` template. */
  env?: Variables;
  setUpTimeoutSec?: number;
  /** At most `limit` trials of the agents that share this group run at a time. */
  concurrency?: { group: string; limit: number };
}

/** All that it takes to run one trial, as plain data. It holds no secret. */
export interface TrialSpec {
  identity: TrialIdentity;
  reading: TaskReading;
  /** Null if the task does not load. */
  taskDigest: string | null;
  settings: RunSettings;
  agent?: AgentSettings;
  /** A folder or a tar archive that stands for the agent's work. */
  submission?: string;
  /** Why the trial is not to run, if it is not. */
  skip?: Note;
}

/** What an audit changes in a trial. It is code, so only the executor of this process can take it. */
export interface TrialScript {
  /** In place of the registry's agent of that name. */
  agent: Agent;
  /** A snapshot to start from. */
  image?: Image;
  /** Awaited between the tests' end and the reading of their reward. */
  afterTests?(): Promise<void>;
}

export interface TrialControl {
  script?: TrialScript;
  /** An empty folder for the trial's logs and artifacts. */
  dir: string;
  /** Takes clean-up that the result need not wait for. */
  later?: (cleanUp: () => Promise<unknown>) => void;
  signal: AbortSignal;
  onEvent: EventListener;
}

/** Runs specs on this machine. */
export interface Executor {
  /** Finds or builds every image that the trial starts from, once for a run. */
  images(spec: TrialSpec, control: ImageControl): Promise<Image[]>;
  /** What the names of its `wanted` prebuilt and parent images stand for. It builds nothing, and may pull. */
  tags(
    spec: TrialSpec,
    wanted: (name: string) => boolean,
    control: ImageControl,
  ): Promise<Map<string, string>>;
  /** Whatever goes wrong is a trial's result, not a rejection. */
  run(spec: TrialSpec, control: TrialControl): Promise<Trial>;
}

export interface ImageControl {
  signal: AbortSignal;
  onLog: (text: string) => void;
}
