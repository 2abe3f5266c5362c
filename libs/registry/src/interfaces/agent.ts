import type { Note, Task, TrajectoryStep, Variables } from "@benchgate/task";
import type { ModelNeeds } from "./gateway.js";
import type { Mount, Sandbox } from "./sandbox.js";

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
