import type { Config } from "@benchgate/config";
import { turnsOf, type Task, type TaskReading } from "@benchgate/task";

/** Whether an agent could work for ever on the task, or on one of its steps. */
export function isUnlimited(task: Task): boolean {
  return turnsOf(task).some(({ agent }) => agent.timeoutSec === null);
}

/** The task as a gate or an audit runs it: with `gate.agentTimeoutSec` wherever it sets no time limit. */
export function withTimeLimit(reading: TaskReading, { gate }: Config): TaskReading {
  const { task } = reading;
  if (!task || !isUnlimited(task)) return reading;
  const limited = <Turn extends Pick<Task, "agent">>(turn: Turn): Turn => ({
    ...turn,
    agent: { ...turn.agent, timeoutSec: turn.agent.timeoutSec ?? gate.agentTimeoutSec },
  });
  return { ...reading, task: { ...limited(task), steps: task.steps.map(limited) } };
}

/** Names the limit that `withTimeLimit` gives. */
export function defaultLimitText({ agentTimeoutSec }: Config["gate"]): string {
  return `Where task.toml sets no timeout_sec under [agent], agents get ${agentTimeoutSec} s (gate.agentTimeoutSec).`;
}
