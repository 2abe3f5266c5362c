import { join } from "node:path";
import {
  taskOfStep,
  stepTasks,
  type EnvironmentSettings,
  type SeparateVerifier,
  type Task,
} from "@benchgate/task";

/** What an environment is made from: the agent's, or a separate verifier's. */
export interface EnvironmentSource {
  settings: EnvironmentSettings;
  /** The build's context. Absolute. */
  folder: string;
  hasDockerfile: boolean;
  /** With a prebuilt image and no Dockerfile or Compose file, `environment/` holds files for the working folder. */
  uploadsFolder: boolean;
}

export function agentSourceOf({ dir, environment, hasDockerfile }: Task): EnvironmentSource {
  return {
    settings: environment,
    folder: join(dir, "environment"),
    hasDockerfile,
    uploadsFolder: !hasDockerfile && !environment.compose,
  };
}

/** A step's own verifier image is built in that step's folder. */
export function verifierSourceOf(task: Task, separate: SeparateVerifier): EnvironmentSource {
  const { environment: settings, bundlesTests, ofStep } = separate;
  const dir = ofStep === undefined ? task.dir : join(task.dir, "steps", ofStep);
  if (!bundlesTests) return { ...agentSourceOf(task), settings, folder: join(dir, "environment") };
  const hasDockerfile = settings.dockerImage === null;
  return { settings, folder: join(dir, "tests"), hasDockerfile, uploadsFolder: false };
}

/** Of each step that has a separate verifier. */
export function verifierSourcesOf(task: Task): EnvironmentSource[] {
  return stepTasks(task).flatMap((step) =>
    step.verifier.separate ? [verifierSourceOf(step, step.verifier.separate)] : [],
  );
}

/** The task with its tests in a sandbox of their own, made like the agent's unless the task says how. */
export function withSeparateVerifier(task: Task): Task {
  const separate = task.verifier.separate ?? { environment: task.environment, bundlesTests: false };
  return { ...task, verifier: { ...task.verifier, separate } };
}

/** `withSeparateVerifier` for the task and for each of its steps. */
export function withSeparateVerifiers(task: Task): Task {
  const steps = task.steps.map((step) => ({
    ...step,
    verifier: withSeparateVerifier(taskOfStep(task, step)).verifier,
  }));
  return { ...withSeparateVerifier(task), steps };
}

/** Whether the agent's work may lie in side services or volumes, which no snapshot or fresh sandbox has. */
export function hasOuterState(task: Task): boolean {
  return task.environment.compose?.hasOuterState ?? false;
}
