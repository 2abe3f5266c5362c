import { join } from "node:path";
import type { EnvironmentSettings, SeparateVerifier, Task } from "@benchgate/task";

/** What a sandbox is made from: the agent's environment, or a separate verifier's. */
export interface Place {
  environment: EnvironmentSettings;
  /** The build's context. Absolute. */
  folder: string;
  hasDockerfile: boolean;
  /** With a prebuilt image and no Dockerfile or Compose file, `environment/` holds files for the working folder. */
  uploadsFolder: boolean;
}

export function agentPlace({ dir, environment, hasDockerfile }: Task): Place {
  return {
    environment,
    folder: join(dir, "environment"),
    hasDockerfile,
    uploadsFolder: !hasDockerfile && !environment.compose,
  };
}

/** What a turn's separate verifier is made from. A step's own image is built in that step's folder. */
export function verifierPlace(turn: Task, { environment, bundlesTests, ofStep }: SeparateVerifier): Place {
  const dir = ofStep === undefined ? turn.dir : join(turn.dir, "steps", ofStep);
  if (!bundlesTests) return { ...agentPlace({ ...turn, dir }), environment };
  return {
    environment,
    folder: join(dir, "tests"),
    hasDockerfile: environment.dockerImage === null,
    uploadsFolder: false,
  };
}

/** The task with its tests in a sandbox of their own, made like the agent's unless the task says how. */
export function withSeparateVerifier(task: Task): Task {
  const separate = task.verifier.separate ?? { environment: task.environment, bundlesTests: false };
  return { ...task, verifier: { ...task.verifier, separate } };
}

/** Whether the agent's work may lie where neither a snapshot of its sandbox nor a fresh sandbox has it. */
export function hasOuterState(task: Task): boolean {
  return task.environment.compose?.hasOuterState ?? false;
}
