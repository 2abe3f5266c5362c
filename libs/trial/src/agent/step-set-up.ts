import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { shellCommand } from "@benchgate/kit";
import { sandboxPaths, type Sandbox } from "@benchgate/registry";
import { tailOf, taskError, type Step, type Task } from "@benchgate/task";
import { awaitHealth, uploadToWorkdir } from "../start/prepare.js";

export const SET_UP_FAILED = "step-setup-failed";

// Output goes to a file, not to our pipe, for the sake of a server that the script leaves. The agent never sees it.
const RUN_SET_UP = `log=${sandboxPaths.agentLogs}/.setup
"\${BASH:-sh}" "$BENCHGATE_SCRIPT" >$log 2>&1 </dev/null; code=$?
tail -c 4096 $log; rm -f $log; exit $code`;

/** Puts a step's `workdir/` in place, runs its `setup.sh`, and waits for its health check. True if it had a script. */
export async function setUpStep(
  sandbox: Sandbox,
  task: Task,
  step: Step,
  signal: AbortSignal,
): Promise<boolean> {
  const { user } = step.agent;
  const folder = `steps/${step.name}/workdir`;
  await uploadToWorkdir(sandbox, join(task.dir, folder), signal);
  const hasScript = existsSync(join(task.dir, folder, "setup.sh"));
  if (hasScript) {
    const env = { BENCHGATE_SCRIPT: posix.join(sandbox.workdir, "setup.sh") };
    const { exitCode, stdout, stderr } = await sandbox.exec({
      command: shellCommand(RUN_SET_UP),
      env,
      user,
      signal,
    });
    if (exitCode !== 0) {
      const message = `${folder}/setup.sh exited with ${String(exitCode)}. Mend it, or give the step before it a min_reward.`;
      throw taskError(SET_UP_FAILED, `${message}\n${tailOf(stdout + stderr)}`.trimEnd());
    }
  }
  if (step.healthcheck)
    await awaitHealth(sandbox, step.healthcheck, { table: "steps.healthcheck", user }, signal);
  return hasScript;
}
