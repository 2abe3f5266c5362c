import { readFileSync, readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "@benchgate/task";

/** A process as the host sees it. */
export interface HostProcess {
  pid: number;
  parent: number;
  session: number;
  /** Clock ticks since boot, at its start. */
  ticks: number;
  /** Neither stopped, nor held by the kernel, nor ended. */
  canRun: boolean;
  ended: boolean;
}

/** Another process may keep waking them. */
const STOP_PASSES = 50;
/** A process that the kernel holds for longer dies before it runs again. */
const DEATH_MS = 10_000;

/** The fields are those of proc_pid_stat(5). Null if it is gone. */
function processOf(pid: number): HostProcess | null {
  let stat: string;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, "latin1");
  } catch {
    return null;
  }
  const fields = stat.slice(stat.lastIndexOf(") ") + 2).split(" ");
  const [state = "", parent, , session] = fields;
  return {
    pid,
    parent: Number(parent),
    session: Number(session),
    ticks: Number(fields[19]),
    canRun: !/[TtDZX]/.test(state),
    ended: /[ZX]/.test(state) && Number(fields[17]) <= 1,
  };
}

/** Oldest first, which puts parents before their children. */
function allProcesses(): HostProcess[] {
  return readdirSync("/proc")
    .flatMap((name) => (/^\d+$/.test(name) ? (processOf(Number(name)) ?? []) : []))
    .sort((a, b) => a.ticks - b.ticks || a.pid - b.pid);
}

function send({ pid }: HostProcess, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (codeOf(error) !== "ESRCH") throw error;
  }
}

/** The children of `parent`, and their descendants that are at most `sessions` new sessions away. Parents come first. */
export function descendants(all: readonly HostProcess[], parent: number, sessions: number): HostProcess[] {
  const children = new Map<number, HostProcess[]>();
  for (const each of all) {
    if (!children.get(each.parent)?.push(each)) children.set(each.parent, [each]);
  }
  const found = new Map((children.get(parent) ?? []).map((child) => [child, 0]));
  for (const [each, away] of found) {
    for (const child of children.get(each.pid) ?? []) {
      const distance = away + (child.session === each.session ? 0 : 1);
      if (distance <= sessions) found.set(child, distance);
    }
  }
  return [...found.keys()];
}

/**
 * Stops the processes that `select` picks, so that none acts on another's death, and then kills them. It works
 * from the host, out of the reach of a sandbox's processes.
 */
export async function stopThenKill(select: (all: readonly HostProcess[]) => HostProcess[]): Promise<void> {
  let doomed: HostProcess[] = [];
  for (let pass = 0; pass < STOP_PASSES; pass++) {
    const known = new Set(doomed.map(({ pid }) => pid));
    doomed = select(allProcesses());
    if (doomed.every(({ pid, canRun }) => known.has(pid) && !canRun)) break;
    for (const each of doomed) send(each, "SIGSTOP");
    await sleep(2);
  }
  // Children first: the kernel wakes a stopped process group that loses its parent.
  for (const each of doomed.toReversed()) send(each, "SIGKILL");
  const deadline = Date.now() + DEATH_MS;
  for (const { pid, ticks } of doomed) {
    const lives = (now = processOf(pid)): boolean => now?.ticks === ticks && !now.ended;
    while (lives() && Date.now() < deadline) await sleep(2);
  }
}
