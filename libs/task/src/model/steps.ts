import type { EnvironmentSettings, Step, Task } from "./task.js";

/** A step as a task of its own, which is how agents and verifiers see it. */
export function taskOfStep(task: Task, step: Step): Task {
  const { instruction, hasSolution, artifacts, agent, verifier, folders } = step;
  return { ...task, instruction, hasSolution, artifacts, agent, verifier, folders, steps: [] };
}

/** What a trial runs in turn: each step as a task, or else the task itself. */
export function stepTasks(task: Task): Task[] {
  return task.steps.length > 0 ? task.steps.map((step) => taskOfStep(task, step)) : [task];
}

/** The agent's environment, and then each separate verifier's. */
export function environmentsOf(task: Task): EnvironmentSettings[] {
  return [
    task.environment,
    ...stepTasks(task).flatMap(({ verifier }) => verifier.separate?.environment ?? []),
  ];
}
