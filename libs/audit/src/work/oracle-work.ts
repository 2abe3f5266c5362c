import { readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import type { Agent, AgentContext, Image, Sandbox } from "@benchgate/registry";
import { ifExists, listTaskFiles, readTaskFile, type Task } from "@benchgate/task";

const MOST_OUTPUTS = 20;
const MOST_TEST_FILES = 200;
const MOST_BYTES = 16 * 1024 ** 2;
const MARK = "/dev/shm/.benchgate-audit";

/** What programs write as they run, and nobody grades. */
const INCIDENTAL =
  /\/(__pycache__|\.cache|\.git|\.npm|\.pytest_cache|node_modules|site-packages|dist-packages)\/|^\/(var\/(cache|lib|log)|run)\//;

export interface Output {
  /** In the sandbox. */
  path: string;
  content: Buffer;
}

/** What the oracle left, before any test ran. */
export interface OracleWork {
  outputs: Output[];
  snapshot: Image;
}

/** Paths of the regular files for which `tests` of `find` hold, outside the kernel's folders and ours. */
export async function findFiles(
  sandbox: Sandbox,
  tests: readonly string[],
  leaveOut: readonly string[] = [],
): Promise<string[]> {
  const folders = ["/proc", "/sys", "/dev", "/solution", "/logs/agent", "/logs/verifier", ...leaveOut];
  const pruned = ["(", ...folders.flatMap((path) => ["-o", "-path", path]).slice(1), ")", "-prune"];
  const command = ["find", "/", ...pruned, "-o", "-type", "f", "(", ...tests, ")", "-print0"];
  const { stdout } = await sandbox.exec({ command, maxOutputBytes: MOST_BYTES });
  return stdout
    .split("\0")
    .filter((path) => path.startsWith("/") && !INCIDENTAL.test(path))
    .sort();
}

/** Null if it is too large, or gone. */
export async function readFromSandbox(
  { sandbox, logsDir }: AgentContext,
  path: string,
): Promise<Buffer | null> {
  const target = join(logsDir, "files", path);
  await sandbox.download({
    source: path,
    target,
    maxFileBytes: MOST_BYTES,
    maxTotalBytes: MOST_BYTES,
    maxFiles: 1,
    oversize: "skip",
  });
  return ifExists(readFile(target));
}

/** The oracle, watched: `onWork` gets the files that it wrote, and a snapshot. */
export function watched(oracle: Agent, onWork: (work: OracleWork) => void): Agent {
  return {
    version: oracle.version,
    async run(context, prepared) {
      const { sandbox, task } = context;
      // The time of change also shows what `cp -p` and `mv` did, but BusyBox's find cannot compare it.
      const mark = await sandbox.exec({
        command: ["sh", "-c", ': > "$1"; find "$1" -cnewer "$1"', "sh", MARK],
      });
      const outcome = await oracle.run(context, prepared);
      const written = await findFiles(sandbox, [mark.exitCode === 0 ? "-cnewer" : "-newer", MARK]);
      const outputs: Output[] = [];
      for (const path of (await graded(written, task, sandbox.workdir)).slice(0, MOST_OUTPUTS)) {
        const content = await readFromSandbox(context, path);
        if (content) outputs.push({ path, content });
      }
      onWork({ outputs, snapshot: await sandbox.snapshot() });
      return outcome;
    },
  };
}

/** Relative to the task, as in `tests/test.sh`. */
export async function testFiles(task: Task): Promise<string[]> {
  return (await listTaskFiles(task.dir)).filter((file) => file.startsWith("tests/"));
}

/** The files that the task names are what it asks for. If it names none, those in the working folder stand in. */
async function graded(paths: readonly string[], task: Task, workdir: string): Promise<string[]> {
  const texts = [task.instruction];
  for (const file of (await testFiles(task)).slice(0, MOST_TEST_FILES))
    texts.push(String((await readTaskFile(task.dir, file)) ?? ""));
  const named = paths.filter((path) => texts.some((text) => text.includes(posix.basename(path))));
  return named.length > 0 ? named : paths.filter((path) => path.startsWith(posix.join(workdir, "/")));
}
