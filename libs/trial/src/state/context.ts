import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Agent, Gateway, Networks, SandboxProvider, Services, Verifier } from "@benchgate/registry";
import { messageOf, resolveVariables, type Step, type Task, type Variables } from "@benchgate/task";
import type { Images } from "../build/images.js";
import type { TrialControl, TrialSpec } from "../spec/spec.js";
import type { TrialRecord } from "./record.js";

/** The plugins and services that a trial shares with its controls. */
export interface TrialDependencies {
  provider: SandboxProvider;
  verifier: Verifier;
  oracle: () => Promise<Agent>;
  images: Images;
  networks: Networks;
  gateway: Gateway;
  /** What the task's templates may read. */
  hostVariables: Services["env"];
}

/** One step of a trial. A task without steps is run as a single one. */
export interface StepPlan {
  /** Of a multi-step task, the step as a task. */
  task: Task;
  /** Null for a task without steps. */
  step: Step | null;
  /** Where the step's `agent`, `verifier` and `artifacts` folders go. */
  dir: string;
  isLast: boolean;
}

/** Whose work a trial verifies: the oracle's, a control's, none, an audit's, or that of an agent under test. */
export type TrialRole = "oracle" | "control" | "nop" | "probe" | "agent";

function roleOf({ identity }: TrialSpec, { script }: TrialControl): TrialRole {
  if (identity.agent === "oracle") return "oracle";
  if (identity.agent === "nop") return "nop";
  return script ? "probe" : "agent";
}

type CleanUp = () => Promise<unknown>;

/** One trial while it runs: what its phases work with, and what has to be removed at its end. */
export class TrialContext {
  readonly #cleanUps: CleanUp[] = [];

  constructor(
    readonly spec: TrialSpec,
    readonly agent: Agent,
    readonly dependencies: TrialDependencies,
    readonly control: TrialControl,
    readonly record: TrialRecord,
    readonly role = roleOf(spec, control),
  ) {}

  /** Fills the templates of a task's variables from the host's. */
  resolve(variables: Variables): Variables {
    return resolveVariables(variables, this.dependencies.hostVariables);
  }

  /** A new path outside the trial's folder. What is made there is removed when the trial ends. */
  scratchFolder(): string {
    const path = join(this.spec.settings.scratchDir, randomUUID());
    this.onEnd(() => rm(path, { recursive: true, force: true }));
    return path;
  }

  onEnd(cleanUp: CleanUp): void {
    this.#cleanUps.push(cleanUp);
  }

  /** A failed clean-up is a warning, and keeps the score. `removeRun` retries it. */
  async tryCleanUp(cleanUp: CleanUp): Promise<void> {
    await cleanUp().catch((error: unknown) =>
      this.record.warn({ kind: "clean-up-failed", message: messageOf(error) }),
    );
  }

  /** Runs the clean-ups, last first. */
  async close(): Promise<void> {
    for (const cleanUp of this.#cleanUps.toReversed()) await this.tryCleanUp(cleanUp);
  }
}
