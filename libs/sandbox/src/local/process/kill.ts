import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readdirSync, readlinkSync } from "node:fs";
import { infrastructureError } from "@benchgate/task";
import { type KillScope, sessionsToEnter } from "../../shared/index.js";
import { enterOptions } from "../host/host.js";
import { descendants, namespaceOf, pause, stopThenKill } from "./host-processes.js";
import type { Init } from "./init.js";
import { SANDBOX_ROOT } from "./outer-root.js";

/** Only a sandbox's mount namespace has this /proc, and only from its PID namespace are we `$$` in it. */
const ENTERED = `cd ${SANDBOX_ROOT}/proc && read -r pid rest < self/stat && [ "$pid" = $$ ] || exit 1\n`;

/**
 * Kills what shares the UTS namespace on descriptor 3. A pass proves that nothing is left only if no
 * process was born during it; 50 such passes will do where an earlier command keeps forking.
 */
const KILL_MARKED = `quiet=0
while [ "$quiet" -lt 50 ]; do
  read -r a b c d before < loadavg
  quiet=$((quiet + 1))
  for task in [0-9]*/task/*; do
    if [ "$task/ns/uts" -ef self/fd/3 ]; then kill -9 "\${task%%/*}"; quiet=0; fi
  done
  read -r a b c d after < loadavg
  if [ "$quiet" -gt 0 ] && [ "$before" = "$after" ]; then break; fi
done`;

/** Holds the command's namespace open, so that its number cannot pass to another. Null until it has one. */
function openMark(command: ChildProcess): number | null {
  let mark: number;
  try {
    mark = openSync(`/proc/${String(command.pid)}/ns/uts`, "r");
  } catch {
    return null;
  }
  if (readlinkSync(`/proc/self/fd/${mark}`) !== namespaceOf("self", "uts")) return mark;
  closeSync(mark);
  return null;
}

/** Runs a script in the sandbox's PID namespace, with `mark` as its descriptor 3. */
async function runInside(init: Init, script: string, mark: number | "ignore"): Promise<void> {
  if (!init.isAlive()) return;
  const { nsenter, sh } = init.host.programs;
  const args = [...enterOptions(init.host, init.pid), "--mount", "--pid", sh, "-c", ENTERED + script];
  const killer = spawn(nsenter, args, {
    env: {},
    stdio: ["ignore", "ignore", "ignore", mark],
    detached: true,
  });
  // A process of the sandbox may stop the script.
  const waking = setInterval(() => killer.kill("SIGCONT"), 100);
  const ending = await once(killer, "exit").finally(() => clearInterval(waking));
  const [code, signal] = ending as [number | null, string | null];
  // A signal means that a process of the sandbox killed the script.
  if (signal) return runInside(init, script, mark);
  if (code !== 0 && init.isAlive()) {
    throw infrastructureError("sandbox-exec", "A command's processes could not be ended: nsenter failed.");
  }
}

/** Kills every process of the sandbox but its first. */
export async function killAll(init: Init): Promise<void> {
  const pids = readdirSync(`/proc/${init.pid}/root${SANDBOX_ROOT}/proc`).filter((name) => /^\d+$/.test(name));
  if (pids.length > 1) await runInside(init, "kill -9 -1; exit 0", "ignore");
}

/** Kills every process in the UTS namespace on the descriptor `mark`, but the command's `nsenter`. */
async function killMarked(init: Init, nsenter: number, mark: number): Promise<void> {
  const namespace = readlinkSync(`/proc/self/fd/${mark}`);
  await stopThenKill((all) =>
    all.filter(({ pid }) => pid !== nsenter && namespaceOf(pid, "uts") === namespace),
  );
  // Only from inside can we tell that no process slipped through by forking.
  await runInside(init, KILL_MARKED, mark);
}

/**
 * Every command gets a UTS namespace of its own as a mark: all that it starts inherit it, and none has
 * the capability to leave it. Resolves to false if the command ended by itself first.
 */
export async function killTree(init: Init, command: ChildProcess, scope: KillScope): Promise<boolean> {
  const { pid } = command;
  const isRunning = (): boolean => command.exitCode === null && command.signalCode === null;
  let mark: number | null = null;
  while (isRunning() && (mark = openMark(command)) === null) await pause();
  if (mark === null || pid === undefined) return false;
  const sessions = sessionsToEnter(scope);
  try {
    // The last pass starts after `nsenter` has ended, as until then it may not have started the command.
    for (let again = true; again;) {
      again = isRunning();
      if (sessions === null) await killMarked(init, pid, mark);
      else await stopThenKill((all) => (isRunning() ? descendants(all, pid, sessions) : []));
      // `nsenter` stops when the command does.
      command.kill("SIGCONT");
      if (isRunning()) await pause();
    }
    return true;
  } finally {
    closeSync(mark);
  }
}
