import type { Config } from "@benchgate/config";
import { stepTasks, type Task, type TaskReading } from "@benchgate/task";

/** Whether an agent could work for ever on the task, or on one of its steps. */
export function isUnlimited(task: Task): boolean {
  return stepTasks(task).some(({ agent }) => agent.timeoutSec === null);
}

/** The task with `gate.agentTimeoutSec` wherever it sets no time limit. */
export function limitTime(task: Task, { gate }: Config): Task {
  const limit = <T extends Pick<Task, "agent">>(taskOrStep: T): T => ({
    ...taskOrStep,
    agent: { ...taskOrStep.agent, timeoutSec: taskOrStep.agent.timeoutSec ?? gate.agentTimeoutSec },
  });
  return { ...limit(task), steps: task.steps.map(limit) };
}

/** The reading as a gate or an audit runs it, with `limitTime` applied. */
export function withTimeLimit(reading: TaskReading, config: Config): TaskReading {
  const { task } = reading;
  return task && isUnlimited(task) ? { ...reading, task: limitTime(task, config) } : reading;
}

/** Names the limit that `withTimeLimit` gives. */
export function defaultLimitText({ agentTimeoutSec }: Config["gate"]): string {
  return `Where task.toml sets no timeout_sec under [agent], agents get ${agentTimeoutSec} s (gate.agentTimeoutSec).`;
}
