import type { Note, Task, TestCounts, Trial, Variables } from "@benchgate/task";
import type { Image, ImageSource, Sandbox, SandboxSpec, Upload } from "./sandbox.js";

/** Makes further sandboxes for one trial. Whatever it made is removed when the trial ends. */
export interface SandboxFactory {
  image(source: ImageSource): Promise<Image>;
  /** Starts a sandbox like the agent's, but for the given changes. */
  start(changes?: Partial<Omit<SandboxSpec, "runId" | "signal">>): Promise<Sandbox>;
  /** Snapshots any sandbox of this trial, and removes the snapshot when the trial ends. */
  snapshot(sandbox: Sandbox): Promise<Image>;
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

export interface Verifier {
  /** True if it reads `submission` itself, so that `score` need not put that in the agent's sandbox. */
  readonly readsSubmission?: boolean;
  /** A benchmark's own headline figures, by name, over one agent's trials that this verifier judges. */
  headline?(trials: readonly Trial[]): Record<string, number>;
  /** Rejects where there is no valid score. It never makes up a 0. After a failure of ours it may be called again. */
  verify(context: VerifierContext): Promise<Pick<Score, "reward"> & Partial<Score>>;
}
