// Which lines of a bash `test.sh` ran. That tells whether nop, as a control, got as far as the work that broke the tests.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { sandboxPaths, type Sandbox } from "@benchgate/registry";
import { ifExists, type Variables } from "@benchgate/task";

const FILE = ".test-lines";
const START_UP = "/.benchgate-test-lines";

/** Lines that only report or leave are not noted. Each command ends with `$_`, which keeps that variable's value. */
const NOTE_LINES = `[ "$0" = ${sandboxPaths.tests}/test.sh ] || return 0
unset BASH_ENV
trap 'case $BASH_COMMAND in exit*|echo*|printf*) ;; *) { printf "%s%.0s\\n" $LINENO "$_" >>${sandboxPaths.verifierLogs}/${FILE}; } 2>/dev/null || : "$_" ;; esac' DEBUG
`;

/** The tests' variables, with one more that has bash note the lines. A task that uses that variable keeps it. */
export async function notingLines(sandbox: Sandbox, env: Variables, signal: AbortSignal): Promise<Variables> {
  const command = ["sh", "-c", 'printf %s "$BASH_ENV"'];
  const { stdout } = await sandbox.exec({ command, env, cwd: "/", timeoutSec: 60, signal });
  if (stdout !== "") return env;
  await sandbox.upload([{ kind: "content", content: NOTE_LINES, target: START_UP }], signal);
  return { ...env, BASH_ENV: START_UP };
}

/** The lines that ran, in order, in the step with that folder. Empty if none were noted. */
export async function linesRun(dir: string): Promise<string[]> {
  return (await ifExists(readFile(join(dir, "verifier", FILE), "utf8")))?.match(/\d+/g) ?? [];
}
