import { readFileSync, readdirSync, readlinkSync } from "node:fs";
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

/** A killed process that the kernel holds for longer dies before it runs again. */
const DEATH_MS = 10_000;

/** The fields are those of proc_pid_stat(5). Null if it is gone. */
export function processOf(pid: number): HostProcess | null {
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
export function allProcesses(): HostProcess[] {
  return readdirSync("/proc")
    .flatMap((name) => (/^\d+$/.test(name) ? (processOf(Number(name)) ?? []) : []))
    .sort((a, b) => a.ticks - b.ticks || a.pid - b.pid);
}

export function sendSignal(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (codeOf(error) !== "ESRCH") throw error;
  }
}

export function isRunning({ pid, ticks }: Pick<HostProcess, "pid" | "ticks">): boolean {
  const now = processOf(pid);
  return now?.ticks === ticks && !now.ended;
}

export async function untilEnded(killed: readonly Pick<HostProcess, "pid" | "ticks">[]): Promise<void> {
  const deadline = Date.now() + DEATH_MS;
  for (const each of killed) while (isRunning(each) && Date.now() < deadline) await sleep(2);
}

/** Null once the process has left its namespaces, as it does when it exits. */
export function namespaceOf(pid: number | "self", kind: string): string | null {
  try {
    return readlinkSync(`/proc/${pid}/ns/${kind}`);
  } catch {
    return null;
  }
}
