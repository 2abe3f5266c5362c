import { posix } from "node:path";
import type { ExecRequest, ExecResult, Sandbox } from "@benchgate/registry";
import { quickFs, taskError } from "@benchgate/task";

const SELECT_SHELL = "shell=sh; command -v bash >/dev/null 2>&1 && shell=bash";

/** A command that runs a line of a task under `bash -c`, as Harbor does, or under `sh` if there is no bash. */
export function shellCommand(line: string): string[] {
  return ["sh", "-c", `${SELECT_SHELL}; exec $shell -c "$1"`, "sh", line];
}

export interface ScriptRequest extends Pick<ExecRequest, "user" | "env" | "timeoutSec" | "signal"> {
  /** The script in the sandbox, with its run bit set. */
  path: string;
  /** The same script on the host. Null if only the image has it. */
  hostPath: string | null;
  /** The file in the sandbox that receives its output. */
  log: string;
}

const NO_INTERPRETER = "benchgate: no interpreter";

// Output goes to a file, not to our pipe: a server that the script leaves would die of a closed pipe.
// Harbor starts a script from bash, which a script for bash need not pay for twice.
const RUN_SCRIPT = `
if [ -n "$3" ] && ! command -v "$3" >/dev/null 2>&1; then echo "${NO_INTERPRETER}" >&2; exit 127; fi
case $3 in bash|*/bash) exec "$1" >"$2" 2>&1 </dev/null ;; esac
${SELECT_SHELL}
exec $shell -c '"$0"' "$1" >"$2" 2>&1 </dev/null`;

export interface ScriptResult extends ExecResult {
  /** The working folder had been removed, so the script ran in a new, empty one. */
  remadeWorkdir?: boolean;
}

/** Runs one of a task's scripts by its path, so that its first line chooses the interpreter. */
export async function runScript(sandbox: Sandbox, request: ScriptRequest): Promise<ScriptResult> {
  const result = await startScript(sandbox, request);
  // The script's own output goes to its log, so anything here says that it could not start.
  if (!result.exitCode || result.stderr === "" || !(await lacksWorkdir(sandbox, request))) return result;
  await sandbox.upload([{ kind: "folder", target: sandbox.workdir, replace: true }], request.signal);
  return { ...(await startScript(sandbox, request)), remadeWorkdir: true };
}

/** The log is looked for too: a script that did start may have removed the folder itself. */
async function lacksWorkdir(sandbox: Sandbox, { log, signal }: ScriptRequest): Promise<boolean> {
  const command = ["sh", "-c", '[ -d "$1" ] || [ -e "$2" ] || echo gone', "sh", sandbox.workdir, log];
  const { stdout } = await sandbox.exec({ command, cwd: "/", user: "0", timeoutSec: 60, signal });
  return stdout === "gone\n";
}

async function startScript(sandbox: Sandbox, request: ScriptRequest): Promise<ExecResult> {
  const { path, hostPath, log, ...rest } = request;
  const interpreter = hostPath === null ? "" : await interpreterOf(hostPath);
  const result = await sandbox.exec({
    ...rest,
    command: ["sh", "-c", RUN_SCRIPT, "sh", path, log, interpreter],
  });
  if (result.exitCode === 127 && result.stderr.includes(NO_INTERPRETER)) {
    const fix = interpreter.endsWith("\r")
      ? "Save the script with LF line endings."
      : "Install it in the Dockerfile, or change that line.";
    const message = `The image has no ${JSON.stringify(interpreter)}, which the first line of ${path} names. ${fix}`;
    throw taskError("interpreter-missing", message);
  }
  return result;
}

/** The program that a `#!` line names, looking past `env`. Empty if there is no such line. */
async function interpreterOf(script: string): Promise<string> {
  const start = await quickFs.readPart(script, 256, "start");
  const line = /^#![ \t]*([^\n\0]*)/.exec(start.toString())?.[1] ?? "";
  const [program = "", argument = ""] = line.split(/[ \t]+/);
  return posix.basename(program) === "env" && /^\w[^=]*$/.test(argument) ? argument : program;
}
