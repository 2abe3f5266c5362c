import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { exitMarks, runScript } from "@benchgate/kit";
import { sandboxPaths, type AgentContext, type AgentOutcome } from "@benchgate/registry";
import { tailOf, taskError, uploadFilter } from "@benchgate/task";

const LOG = `${sandboxPaths.agentLogs}/oracle.txt`;

export async function runSolution(context: AgentContext): Promise<AgentOutcome> {
  const { task, sandbox, logsDir } = context;
  if (!task.hasSolution)
    throw taskError(
      "solution-missing",
      `The task has no ${task.folders.solution}/solve.sh for the oracle to run. Add one.`,
    );
  const env = { DEBIAN_FRONTEND: "noninteractive", ...context.resolveVariables(task.solution.env) };
  const source = join(task.dir, task.folders.solution);
  const skip = await uploadFilter(task.dir, task.folders.solution);
  await sandbox.upload([
    { kind: "folder", source, target: sandboxPaths.solution, skip, executable: ["solve.sh"] },
  ]);
  context.record({
    source: "agent",
    message: `Runs the task's ${task.folders.solution}/solve.sh. Its output is in oracle.txt.`,
    llm_call_count: 0,
  });
  const result = await runScript(sandbox, {
    path: `${sandboxPaths.solution}/solve.sh`,
    hostPath: join(source, "solve.sh"),
    log: LOG,
    env,
  });
  const marks = exitMarks("solve.sh", result, task);
  if (result.exitCode === 0) return { marks };

  await writeFile(join(logsDir, "exit-code.txt"), String(result.exitCode));
  const tail = tailOf((await sandbox.exec({ command: ["tail", "-c", "4096", LOG] })).stdout);
  const exit = marks.find(({ kind }) => kind === "agent-exit");
  if (exit && tail) exit.message += ` Its output, in agent/oracle.txt, ends:\n${tail}`;
  return { marks };
}
