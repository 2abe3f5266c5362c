import { readdirSync, readlinkSync } from "node:fs";
import { setImmediate as afterInput, setTimeout as sleep } from "node:timers/promises";
import { readProc, unlessCode } from "../host/host.js";

/** A process as the host sees it. */
interface HostProcess {
  pid: number;
  parent: number;
  session: number;
  /** Clock ticks since boot, at its start. */
  ticks: number;
  /** Neither stopped, nor held by the kernel, nor ended. */
  canRun: boolean;
  ended: boolean;
}

/** A killed process that the kernel holds for longer dies before it runs again. */
const DEATH_MS = 10_000;

/**
 * For loops that poll /proc. Node runs timers for as long as one is due, so two such loops on timers alone would
 * keep it from seeing any exit or output, and other commands would reach their time limits.
 */
export async function pause(): Promise<void> {
  await sleep(2);
  await afterInput();
}

/** The fields are those of proc_pid_stat(5). Null if it is gone. */
export function processOf(pid: number): HostProcess | null {
  const stat = readProc(`${pid}/stat`);
  if (stat === "") return null;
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

export function sendSignal(pid: number, signal: NodeJS.Signals): void {
  unlessCode(["ESRCH"], () => process.kill(pid, signal));
}

export function isRunning({ pid, ticks }: Pick<HostProcess, "pid" | "ticks">): boolean {
  const now = processOf(pid);
  return now?.ticks === ticks && !now.ended;
}

export async function untilEnded(killed: readonly Pick<HostProcess, "pid" | "ticks">[]): Promise<void> {
  const deadline = Date.now() + DEATH_MS;
  for (const each of killed) while (isRunning(each) && Date.now() < deadline) await pause();
}

/** Null once the process has left its namespaces, as it does when it exits. */
export function namespaceOf(pid: number | "self", kind: string): string | null {
  try {
    return readlinkSync(`/proc/${pid}/ns/${kind}`);
  } catch {
    return null;
  }
}

/** Another process may keep waking them. */
const STOP_PASSES = 50;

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
  let selected: HostProcess[] = [];
  for (let pass = 0; pass < STOP_PASSES; pass++) {
    const known = new Set(selected.map(({ pid }) => pid));
    selected = select(allProcesses());
    if (selected.every(({ pid, canRun }) => known.has(pid) && !canRun)) break;
    for (const each of selected) sendSignal(each.pid, "SIGSTOP");
    await pause();
  }
  // Children first: the kernel wakes a stopped process group that loses its parent.
  for (const each of selected.toReversed()) sendSignal(each.pid, "SIGKILL");
  await untilEnded(selected);
}
