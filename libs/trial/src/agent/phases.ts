import type {
  Agent,
  AgentContext,
  AgentOutcome,
  ExecResult,
  GatewaySession,
  Sandbox,
} from "@benchgate/registry";
import { infrastructureError, type Note, type Variables } from "@benchgate/task";
import { untilWoundDown, withDeadline } from "../calls/deadline.js";
import { AgentClock } from "./clock.js";

/** A first trial downloads the agent's program in this time. */
export const SET_UP_SEC = 900;

export async function setUpAgent(
  agent: Agent,
  context: AgentContext,
  env: Variables,
  seconds = SET_UP_SEC,
): Promise<Variables> {
  const reason = infrastructureError(
    "agent-setup-timeout",
    `Setting the agent up took over ${seconds} s. Check the network, and run again.`,
  );
  return withDeadline({ seconds, reason, signal: context.signal }, async (signal) => {
    const sandbox = sandboxForAgent(context, env, signal, []);
    const settingUp = Promise.resolve(agent.setUp?.({ ...context, sandbox, signal }));
    return (await untilWoundDown(settingUp, signal)) ?? {};
  });
}

/** Runs the agent within the task's time limit, and says how it ended. No command of it runs on after a time-out. */
export async function runAgent(
  agent: Agent,
  context: AgentContext,
  env: Variables,
  prepared: Variables,
  session: GatewaySession | null,
): Promise<Note[]> {
  const seconds = context.task.agent.timeoutSec;
  const timeUp = new Error(`The agent was stopped at its time limit of ${String(seconds)} s.`);
  context.signal.throwIfAborted();
  const clock = new AgentClock(seconds, timeUp, session);
  const signal = AbortSignal.any([context.signal, clock.signal]);
  try {
    const commands: Promise<ExecResult>[] = [];
    const sandbox = sandboxForAgent(context, env, signal, commands);
    const [ending] = await Promise.allSettled([
      untilWoundDown(agent.run({ ...context, sandbox, signal }, prepared), signal),
    ]);
    // A plugin in JavaScript may return nothing.
    const marks = (ending.status === "fulfilled" && (ending.value as AgentOutcome | undefined)?.marks) || [];
    if (signal.reason !== timeUp) {
      if (ending.status === "rejected") throw ending.reason;
      return marks;
    }
    // If a command could not be killed, or the engine failed, this is no time-out of the submission.
    for (const command of await Promise.allSettled(commands)) {
      if (command.status === "rejected" && command.reason !== timeUp) throw command.reason;
    }
    return [
      { kind: "agent-timeout", message: timeUp.message },
      ...marks.filter(({ kind }) => kind === "no-actions"),
    ];
  } finally {
    await clock.stop(context.signal);
  }
}

/** The sandbox as an agent sees it: its commands get the agent's user, variables and deadline, and are kept track of. */
function sandboxForAgent(
  { sandbox, task }: AgentContext,
  env: Variables,
  signal: AbortSignal,
  commands: Promise<ExecResult>[],
): Sandbox {
  return {
    id: sandbox.id,
    workdir: sandbox.workdir,
    warnings: sandbox.warnings,
    async exec(request) {
      signal.throwIfAborted();
      const either = request.signal ? AbortSignal.any([signal, request.signal]) : signal;
      const command = sandbox.exec({
        ...request,
        env: { ...env, ...request.env },
        user: request.user ?? task.agent.user,
        signal: either,
        keepDetached: request.keepDetached ?? true,
      });
      commands.push(command);
      try {
        return await command;
      } finally {
        if (!signal.aborted) void commands.splice(commands.indexOf(command), 1);
      }
    },
    upload: (items, own) => sandbox.upload(items, own ?? signal),
    download: (request) => sandbox.download(request),
    snapshot: () => sandbox.snapshot(),
    dispose: () =>
      Promise.reject(infrastructureError("plugin-failed", "An agent may not dispose of its sandbox.")),
  };
}
