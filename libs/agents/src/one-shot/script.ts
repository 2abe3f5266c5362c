import { exitMarks, inLoginShell } from "@benchgate/kit";
import { sandboxPaths, type AgentContext } from "@benchgate/registry";
import { taskError, type Note, type TrajectoryStep } from "@benchgate/task";

const SCRIPT = `${sandboxPaths.agentLogs}/finance-zero.py`;
const LOG = `${sandboxPaths.agentLogs}/finance-zero.txt`;
const OBSERVED_BYTES = 16_384;
const CALL_ID = "script";

export async function findPython({ sandbox }: AgentContext): Promise<string> {
  const { exitCode, stdout } = await sandbox.exec({
    command: inLoginShell("command -v python3 || command -v python", []),
  });
  if (exitCode === 0) return stdout.trim();
  throw taskError(
    "python-missing",
    "finance-zero runs a Python script, but the image has neither python3 nor python on its PATH. Install Python in environment/Dockerfile, or leave this agent out.",
  );
}

/** Runs the script once, as the tool call of the model's `step`, and says how it ended. */
export async function runOnce(
  { sandbox, task }: AgentContext,
  { python, code, timeoutSec }: { python: string; code: string; timeoutSec: number },
  step: TrajectoryStep,
): Promise<Note[]> {
  step.tool_calls = [{ tool_call_id: CALL_ID, function_name: "python", arguments: { code } }];
  await sandbox.upload([{ kind: "content", content: `${code}\n`, target: SCRIPT }]);
  // Unbuffered, so that what it printed outlives a time-out.
  const result = await sandbox.exec({
    command: inLoginShell('exec "$1" -u "$2" >"$3" 2>&1 </dev/null', [python, SCRIPT, LOG]),
    timeoutSec,
  });
  const marks = exitMarks("The script", result, task);
  if (result.timedOut)
    marks.push({
      kind: "agent-timeout",
      message: `The script was stopped at its time limit of ${timeoutSec} s.`,
    });
  // The script may have left a pipe or a device in its log's place.
  const { stdout } = await sandbox.exec({
    command: ["sh", "-c", '[ -f "$1" ] && tail -c "$2" "$1"', "sh", LOG, String(OBSERVED_BYTES)],
  });
  const content = [stdout, ...marks.map(({ message }) => message)].filter(Boolean).join("\n");
  step.observation = { results: [{ source_call_id: CALL_ID, content }] };
  return marks;
}
