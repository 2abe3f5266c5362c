import { setTimeout as sleep } from "node:timers/promises";
import { allProcesses, type HostProcess, sendSignal, untilEnded } from "./host-processes.js";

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
    await sleep(2);
  }
  // Children first: the kernel wakes a stopped process group that loses its parent.
  for (const each of selected.toReversed()) sendSignal(each.pid, "SIGKILL");
  await untilEnded(selected);
}
