import { infrastructureError } from "@benchgate/task";
import { ALL_KILLED } from "../../shared/index.js";
import { isRefusal, Refusal } from "../engine/errors.js";
import type { Container } from "./container.js";
import { KILL_ALL_SIGNAL } from "./request.js";
import { type Session, HelperFailure, runAsRoot } from "./session.js";

const TASK = "end a command";
const TRIES = 3;
/** An engine starts no command while it cannot read these. */
const NO_USERS = /etc\/(passwd|group)|(passwd|group) file/;

/**
 * Kills the processes of the command in `session` with `script`, which `killTreeCommand` made. Where they keep
 * that from running, as by removing the shell or using up the PIDs, every process of the sandbox is killed.
 */
export async function killCommand(container: Container, session: Session, script: string[]): Promise<void> {
  try {
    if (!(await runScript(container, script))) await killAll(container, session);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    await container.inspect();
    const why = `Cannot confirm that a stopped command's processes are dead (${error.said.trim()}).`;
    throw infrastructureError("kill-failed", `${why} The sandbox is given up. Run again.`, error);
  }
}

async function runScript(container: Container, script: string[]): Promise<boolean> {
  for (let tries = 0; tries < TRIES; tries++) {
    try {
      if ((await runAsRoot(container, TASK, script)).includes(ALL_KILLED)) return true;
    } catch (error) {
      if (isRefusal(error, NO_USERS)) break;
      if (!(error instanceof HelperFailure)) throw error;
      if (error.exitCode === null) break;
    }
  }
  return false;
}

/** The first process needs no file and no new PID for this, and nothing in the sandbox can stop or kill it. */
async function killAll({ engine, api }: Container, session: Session): Promise<void> {
  await engine.call(TASK, ({ abortSignal }) => api.kill({ signal: `SIG${KILL_ALL_SIGNAL}`, abortSignal }));
  const exitCode = await session.finish(AbortSignal.timeout(engine.timeouts.silenceMs));
  if (exitCode === null) throw new Refusal(TASK, "the sandbox's first process could not kill it either");
}
